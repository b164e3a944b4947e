// Opens what cuModuleLoadData was given. A translated module is a shared object of the host's.
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver.h"

namespace kernelwright::driver {
namespace {

constexpr int MACHINE_CUDA = 190;
constexpr char FATBIN_MAGIC[] = "\x50\xed\x55\xba", FATBIN_WRAPPER_MAGIC[] = "\xb1\x43\x62\x46";
enum AssemblerStatus { ASSEMBLED, INVALID, UNSUPPORTED };

// A fresh file in $TMPDIR, removed with this object. The sandbox denies memfd_create.
struct TemporaryFile {
    char path[PATH_MAX];
    int descriptor = -1;

    CUresult create(const char *suffix, const char *bytes = nullptr, u64 size = 0) {
        const char *folder = getenv("TMPDIR");
        if (!folder || !*folder) folder = "/tmp";
        // dlopen knows a library by its path, so none may come twice.
        snprintf(path, sizeof path, "%s/module-%llu-XXXXXX%s", folder, new_id(), suffix);
        descriptor = mkostemps(path, strlen(suffix), O_CLOEXEC);
        REQUIRE(descriptor >= 0, OPERATING_SYSTEM, "Cannot create a file in %s: %m. Set TMPDIR.", folder);
        for (u64 done = 0; done < size;) {
            const ssize_t written = write(descriptor, bytes + done, size - done);
            REQUIRE(written > 0 || errno == EINTR, OPERATING_SYSTEM, "Cannot write %s: %m.", path);
            if (written > 0) done += written;
        }
        return CUDA_SUCCESS;
    }

    ~TemporaryFile() {
        if (descriptor < 0) return;
        close(descriptor);
        unlink(path);
    }
};

// A whole file, with a zero after it.
struct Contents {
    char *bytes = nullptr;
    u64 size = 0;

    CUresult read(const char *path) {
        struct stat facts;
        FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "re") : nullptr;
        REQUIRE(file, FILE_NOT_FOUND, "%s is no file that can be read.", path);
        if ((bytes = static_cast<char *>(calloc(facts.st_size + 1, 1)))) size = fread(bytes, 1, facts.st_size, file);
        fclose(file);
        REQUIRE(bytes, OUT_OF_MEMORY, "%s is too large.", path);
        return CUDA_SUCCESS;
    }

    ~Contents() { free(bytes); }
};

bool starts_with(const char *bytes, const char *magic) { return strncmp(bytes, magic, strlen(magic)) == 0; }

CUresult refuse_machine_code() {
    return refuse(CUDA_ERROR_NO_BINARY_FOR_GPU, "The virtual GPU cannot run a cubin or a fatbin: give it PTX.");
}

// The call has no size, so the headers must say where the object ends.
CUresult measure_object(const char *bytes, u64 available, u64 &size) {
    Elf64_Ehdr header;
    REQUIRE(available >= sizeof header, INVALID_IMAGE, "The image is cut short.");
    memcpy(&header, bytes, sizeof header);
    if (header.e_machine == MACHINE_CUDA) return refuse_machine_code();
    REQUIRE(header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_type == ET_DYN &&
                header.e_phentsize == sizeof(Elf64_Phdr),
            INVALID_IMAGE, "The image is an ELF file, but no module of the virtual GPU.");
    size = header.e_shoff + u64(header.e_shnum) * header.e_shentsize;
    for (u64 i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        const u64 offset = header.e_phoff + i * sizeof segment;
        REQUIRE(offset <= available - sizeof segment, INVALID_IMAGE, "The image is cut short.");
        memcpy(&segment, bytes + offset, sizeof segment);
        if (segment.p_offset + segment.p_filesz > size) size = segment.p_offset + segment.p_filesz;
    }
    REQUIRE(size <= available, INVALID_IMAGE, "The image is cut short.");
    return CUDA_SUCCESS;
}

CUresult open_object(const char *path, CUresult if_too_new, OpenImage &opened) {
    opened.library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(opened.library, INVALID_IMAGE, "Cannot open the module: %s", dlerror());
    opened.image = static_cast<const Image *>(dlsym(opened.library, "kernelwright_image"));
    const u32 needed = opened.image ? opened.image->architecture : 0;
    if (opened.image && (device.loads_any_architecture || needed <= device.architecture)) return CUDA_SUCCESS;
    close_image(opened);
    REQUIRE(opened.image, INVALID_IMAGE, "The image is a shared object, but no module of the virtual GPU.");
    return refuse(if_too_new, "The module is for sm_%u, but the device is sm_%u (KERNELWRIGHT_VIRTUAL_ARCHITECTURE).",
                  needed, device.architecture);
}

CUresult run_assembler(const TemporaryFile &source, const TemporaryFile &object, const TemporaryFile &log,
                       int &status) {
    Dl_info library;  // the object links to it
    dladdr(reinterpret_cast<void *>(&run_assembler), &library);
    const char *command[] = {
        KERNELWRIGHT_PYTHON, "-P", "-m", "kernelwright.devices.virtual_gpu.assembler", source.path, object.path,
        library.dli_fname, nullptr,
    };
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, log.descriptor, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log.descriptor, STDERR_FILENO);
    pid_t child;
    errno = posix_spawn(&child, command[0], &actions, nullptr, const_cast<char **>(command), environ);
    const bool has_started = !errno;
    posix_spawn_file_actions_destroy(&actions);
    REQUIRE(has_started, JIT_COMPILER_NOT_FOUND, "Cannot run %s: %m.", command[0]);
    while (waitpid(child, &status, 0) < 0)
        REQUIRE(errno == EINTR, OPERATING_SYSTEM, "Cannot wait for the assembler: %m.");
    return CUDA_SUCCESS;
}

CUresult open_ptx(const char *text, OpenImage &opened) {
    TemporaryFile source, object, log;
    TRY(source.create(".ptx", text, strlen(text)));
    TRY(object.create(".so"));
    TRY(log.create(".log"));
    int status;
    TRY(run_assembler(source, object, log, status));
    const int exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (exit_status == ASSEMBLED) return open_object(object.path, CUDA_ERROR_INVALID_PTX, opened);
    Contents errors;
    TRY(errors.read(log.path));
    while (errors.size && errors.bytes[errors.size - 1] == '\n') errors.bytes[--errors.size] = 0;
    if (exit_status == INVALID) return refuse(CUDA_ERROR_INVALID_PTX, "%s", errors.bytes);
    if (exit_status == UNSUPPORTED) return refuse(CUDA_ERROR_NOT_SUPPORTED, "%s", errors.bytes);
    return refuse(CUDA_ERROR_UNKNOWN, "The assembler ended with status %d. %s", exit_status, errors.bytes);
}

}  // namespace

CUresult open_image(const char *bytes, u64 available, OpenImage &opened) {
    if (starts_with(bytes, FATBIN_MAGIC) || starts_with(bytes, FATBIN_WRAPPER_MAGIC)) return refuse_machine_code();
    if (!starts_with(bytes, ELFMAG)) {
        REQUIRE(strstr(bytes, ".version"), INVALID_IMAGE, "The image is neither PTX nor a module of the virtual GPU.");
        return open_ptx(bytes, opened);
    }
    u64 size;
    TRY(measure_object(bytes, available, size));
    TemporaryFile object;
    TRY(object.create(".so", bytes, size));
    return open_object(object.path, CUDA_ERROR_NO_BINARY_FOR_GPU, opened);
}

// By way of a copy, so that each load has its own variables.
CUresult open_image_file(const char *path, OpenImage &opened) {
    Contents file;
    TRY(file.read(path));
    return open_image(file.bytes, file.size, opened);
}

void close_image(const OpenImage &opened) { dlclose(opened.library); }

}  // namespace kernelwright::driver
