// The translation units that nvcc's code registers, and the module behind each.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../machine/list.h"
#include "runtime.h"

namespace kernelwright::runtime {
namespace {

enum class Kind { kernel, variable, managed };

struct Symbol {
    Kind kind;
    const void *on_host;
    const char *name;
};

// What cuModuleLoadData takes, and what it made of that.
struct Code {
    char *image = nullptr;
    CUmodule module = nullptr;
};

struct Unit {
    const char *fatbin;
    List<Symbol> symbols;
    Code code;
    List<void *> managed;  // the host's view of each such variable, while it is loaded
};

// As nvcc writes them.
struct FatbinWrapper {
    uint32_t magic, version;
    const char *fatbin;
};

struct FatbinHeader {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t content_bytes;
};

struct FatbinEntry {
    static constexpr uint16_t PTX = 1;
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t content_bytes;
    uint32_t compressed_bytes;
};

// Recursive, as a host function that runs while a module is unloaded may call exit.
pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
List<Unit *> units;
List<Code> offered;

struct Guard {
    Guard() { pthread_mutex_lock(&lock); }
    ~Guard() { pthread_mutex_unlock(&lock); }
};

Unit &unit_of(void **handle) { return *reinterpret_cast<Unit *>(handle); }

void add(void **handle, const Symbol &symbol) {
    Guard guard;
    unit_of(handle).symbols.add(symbol);
}

void discard(const Code &code) {
    if (code.module) cuModuleUnload(code.module);
    free(code.image);
}

bool defines_all(CUmodule module, const Unit &unit) {
    CUfunction function;
    for (const Symbol &symbol : unit.symbols)
        if (symbol.kind == Kind::kernel ? cuModuleGetFunction(&function, module, symbol.name)
                                        : cuModuleGetGlobal(nullptr, nullptr, module, symbol.name))
            return false;
    return true;
}

// Null if it holds none, or holds it compressed.
char *copy_of_ptx(const char *fatbin) {
    const FatbinHeader &header = *reinterpret_cast<const FatbinHeader *>(fatbin);
    const char *at = fatbin + header.header_bytes, *const end = at + header.content_bytes;
    while (at < end) {
        const FatbinEntry &entry = *reinterpret_cast<const FatbinEntry *>(at);
        at += entry.header_bytes;
        if (entry.kind == FatbinEntry::PTX && !entry.compressed_bytes) return strndup(at, entry.content_bytes);
        at += entry.content_bytes;
    }
    return nullptr;
}

cudaError_t load(Unit &unit) {
    Code &code = unit.code;
    if (code.module) return cudaSuccess;
    if (!code.image && !(code.image = copy_of_ptx(unit.fatbin)))
        return unsupported("kernels whose PTX is compressed or missing (build them with --no-compress, without -rdc)");
    return checked(cuModuleLoadData(&code.module, code.image));
}

cudaError_t share_managed_variables(Unit &unit) {
    TRY(load(unit));
    for (const Symbol &symbol : unit.symbols) {
        if (symbol.kind != Kind::managed) continue;
        CUdeviceptr start;
        size_t size;
        void **pointer = static_cast<void **>(const_cast<void *>(symbol.on_host));
        TRY(cuModuleGetGlobal(&start, &size, unit.code.module, symbol.name));
        TRY(kernelwrightBytesBehind(pointer, start, size));
        TRY(cuMemHostRegister(*pointer, size, 0));
        unit.managed.add(*pointer);
    }
    return cudaSuccess;
}

const void *address_in_host_code(const Symbol &symbol) {
    return symbol.kind == Kind::managed ? *static_cast<void *const *>(symbol.on_host) : symbol.on_host;
}

const Symbol *find(const void *on_host, bool is_kernel, Unit *&holder) {
    for (u32 at = units.size; on_host && at--;)
        for (const Symbol &symbol : units[at]->symbols)
            if (address_in_host_code(symbol) == on_host && (symbol.kind == Kind::kernel) == is_kernel)
                return holder = units[at], &symbol;
    return nullptr;
}

}  // namespace

cudaError_t find_kernel(const void *stub, CUfunction &function) {
    Guard guard;
    Unit *unit;
    const Symbol *symbol = find(stub, true, unit);
    REQUIRE(symbol, InvalidDeviceFunction, "%p is no __global__ function.", stub);
    TRY(load(*unit));
    return checked(cuModuleGetFunction(&function, unit->code.module, symbol->name));
}

cudaError_t find_variable(const void *shadow, CUdeviceptr &start, size_t &size) {
    Guard guard;
    Unit *unit;
    const Symbol *symbol = find(shadow, false, unit);
    REQUIRE(symbol, InvalidSymbol, "%p is no __device__ or __constant__ variable. Pass the variable itself.", shadow);
    TRY(load(*unit));
    return checked(cuModuleGetGlobal(&start, &size, unit->code.module, symbol->name));
}

void forget_modules() {
    Guard guard;
    for (Unit *unit : units) unit->code.module = nullptr, unit->managed.size = 0;
}

}  // namespace kernelwright::runtime

using namespace kernelwright;
using namespace kernelwright::runtime;

// For the units that register next. It replaces any earlier offer.
EXPORTED cudaError_t kernelwrightOfferImages(unsigned count, const char *const *images, const size_t *sizes) {
    ENTER();
    Guard guard;
    while (offered.size) discard(offered[--offered.size]);
    for (unsigned i = 0; i < count; i++) {
        CUmodule module;
        TRY(cuModuleLoadData(&module, images[i]));
        char *copy = static_cast<char *>(malloc(sizes[i]));
        REQUIRE(copy, MemoryAllocation, "The host has no room for an image.");
        offered.add({static_cast<char *>(memcpy(copy, images[i], sizes[i])), module});
    }
    return cudaSuccess;
}

EXPORTED void **__cudaRegisterFatBinary(const FatbinWrapper *wrapper) {
    Guard guard;
    return reinterpret_cast<void **>(units.add(new Unit{wrapper->fatbin}));
}

EXPORTED void __cudaRegisterFunction(void **handle, const char *stub, char *, const char *name) {
    add(handle, {Kind::kernel, stub, name});
}

EXPORTED void __cudaRegisterVar(void **handle, char *shadow, char *, const char *name) {
    add(handle, {Kind::variable, shadow, name});
}

EXPORTED void __cudaRegisterManagedVar(void **handle, void **pointer, char *, const char *name) {
    add(handle, {Kind::managed, pointer, name});
}

// Static kernels of two units may have one name, so each unit takes the first image that fits and is left.
EXPORTED void __cudaRegisterFatBinaryEnd(void **handle) {
    Guard guard;
    Unit &unit = unit_of(handle);
    for (u32 at = 0; unit.symbols.size && at < offered.size; at++) {
        if (!defines_all(offered[at].module, unit)) continue;
        unit.code = offered[at];
        return offered.remove(at, 1);
    }
}

// Host code calls this before it touches a __managed__ variable.
EXPORTED char __cudaInitModule(void **handle) {
    Call call("the set-up of __managed__ variables");
    if (checked(use_context())) return false;
    Guard guard;
    return unit_of(handle).managed.size || !share_managed_variables(unit_of(handle));
}

EXPORTED void __cudaUnregisterFatBinary(void **handle) {
    Guard guard;
    Unit *unit = &unit_of(handle);
    for (u32 at = 0; at < units.size; at++)
        if (units[at] == unit) units.remove(at, 1);
    for (void *bytes : unit->managed) cuMemHostUnregister(bytes);
    discard(unit->code);
    free(unit->symbols.items), free(unit->managed.items);
    delete unit;
}
