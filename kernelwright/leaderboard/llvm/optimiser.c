/* Keeps LLVM modules in memory and runs passes on them. optimiser.py is the other end of the pipes.
 *
 * It declares the little that it uses of LLVM's C API, so that no development package is needed.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void *Ref;
Ref LLVMContextCreate(void), LLVMCreatePassBuilderOptions(void), LLVMCloneModule(Ref), LLVMWriteBitcodeToMemoryBuffer(Ref);
Ref LLVMGetFirstFunction(Ref), LLVMGetNextFunction(Ref), LLVMGetFirstBasicBlock(Ref), LLVMGetNextBasicBlock(Ref);
Ref LLVMGetFirstInstruction(Ref), LLVMGetNextInstruction(Ref), LLVMRunPasses(Ref, const char *, Ref, Ref);
Ref LLVMCreateMemoryBufferWithMemoryRangeCopy(const char *, size_t, const char *);
Ref LLVMCreateTargetMachine(Ref, const char *, const char *, const char *, int, int, int);
int LLVMParseIRInContext(Ref, Ref, Ref *, char **), LLVMVerifyModule(Ref, int, char **);
int LLVMGetTargetFromTriple(const char *, Ref *, char **), LLVMGetInstructionOpcode(Ref);
char *LLVMPrintModuleToString(Ref), *LLVMGetErrorMessage(Ref);
const char *LLVMGetTarget(Ref), *LLVMGetBufferStart(Ref);
size_t LLVMGetBufferSize(Ref);
void LLVMContextDispose(Ref), LLVMDisposeModule(Ref), LLVMDisposeTargetMachine(Ref), LLVMDisposeMemoryBuffer(Ref);
void LLVMDisposeMessage(char *), LLVMDisposeErrorMessage(char *);

enum { LOAD, CLONE, RUN, COUNT, TEXT, BITCODE, FREE };
enum { INSTRUCTIONS, BLOCKS, FUNCTIONS, FIRST_OPCODE, COUNTERS = FIRST_OPCODE + 128 };
enum { RETURN_STATUS = 2 };

/* A loaded module and its clones. A context of their own keeps earlier episodes from renaming their types. */
typedef struct { Ref context, machine; int members; } Family;
typedef struct { Ref module; Family *family; } Module;

static FILE *replies;

static void reply(uint64_t failed, const void *data, uint64_t size) {
    uint64_t frame_size = 1 + size;
    fwrite(&frame_size, sizeof frame_size, 1, replies);
    fputc(failed != 0, replies);
    fwrite(data, 1, size, replies);
    fflush(replies);
}

static void adopt(Ref module, Family *family) {
    Module *handle = malloc(sizeof *handle);
    *handle = (Module){module, family};
    family->members++;
    reply(0, &handle, sizeof handle);
}

/* As opt makes it. Passes ask it what instructions cost. */
static Ref machine_for(Ref module) {
    Ref target;
    const char *triple = LLVMGetTarget(module);
    return LLVMGetTargetFromTriple(triple, &target, NULL) ? NULL : LLVMCreateTargetMachine(target, triple, "", "", 0, 0, 0);
}

static void load(const char *data, size_t size) {
    Ref context = LLVMContextCreate(), module;
    char *message = NULL;
    if (LLVMParseIRInContext(context, LLVMCreateMemoryBufferWithMemoryRangeCopy(data, size, "input"), &module, &message)
        || LLVMVerifyModule(module, RETURN_STATUS, &message)) {
        reply(1, message, strlen(message));
        LLVMContextDispose(context);
    } else {
        Family *family = malloc(sizeof *family);
        *family = (Family){context, machine_for(module), 0};
        adopt(module, family);
    }
    LLVMDisposeMessage(message);
}

static void count(Ref module) {
    int64_t counters[COUNTERS] = {0};
    for (Ref function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function)) {
        counters[FUNCTIONS] += LLVMGetFirstBasicBlock(function) != NULL;
        for (Ref block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block)) {
            counters[BLOCKS]++;
            for (Ref step = LLVMGetFirstInstruction(block); step; step = LLVMGetNextInstruction(step)) {
                counters[INSTRUCTIONS]++;
                counters[FIRST_OPCODE + LLVMGetInstructionOpcode(step) % (COUNTERS - FIRST_OPCODE)]++;
            }
        }
    }
    reply(0, counters, sizeof counters);
}

static void run(Module *handle, const char *pipeline, Ref options) {
    Ref error = LLVMRunPasses(handle->module, pipeline, handle->family->machine, options);
    if (error) {
        char *message = LLVMGetErrorMessage(error);
        reply(1, message, strlen(message));
        LLVMDisposeErrorMessage(message);
    } else {
        count(handle->module);
    }
}

static void send_text(Ref module) {
    char *text = LLVMPrintModuleToString(module);
    reply(0, text, strlen(text));
    LLVMDisposeMessage(text);
}

static void send_bitcode(Ref module) {
    Ref buffer = LLVMWriteBitcodeToMemoryBuffer(module);
    reply(0, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
    LLVMDisposeMemoryBuffer(buffer);
}

static void release(Module *handle) {
    LLVMDisposeModule(handle->module);
    if (!--handle->family->members) {
        if (handle->family->machine) LLVMDisposeTargetMachine(handle->family->machine);
        LLVMContextDispose(handle->family->context);
        free(handle->family);
    }
    free(handle);
}

static void initialise_targets(void) {
    const char *targets[] = {"X86", "AArch64", "ARM", "PowerPC", "RISCV", "SystemZ", "WebAssembly", "NVPTX", "AMDGPU"};
    const char *parts[] = {"TargetInfo", "Target", "TargetMC"};
    for (size_t t = 0; t < sizeof targets / sizeof *targets; t++) {
        for (size_t p = 0; p < sizeof parts / sizeof *parts; p++) {
            char name[64];
            snprintf(name, sizeof name, "LLVMInitialize%s%s", targets[t], parts[p]);
            void (*initialise)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, name);
            if (initialise) initialise();
        }
    }
}

int main(void) {
    /* Whatever a pass prints must not land among the replies. */
    replies = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    initialise_targets();
    Ref options = LLVMCreatePassBuilderOptions();
    struct { uint64_t size, operation, handle; } request;
    while (fread(&request, sizeof request, 1, stdin)) {
        Module *handle = (Module *)request.handle;
        request.size -= sizeof request - sizeof request.size;
        char *data = calloc(request.size + 1, 1);
        if (!data || fread(data, 1, request.size, stdin) != request.size) return 1;
        switch (request.operation) {
        case LOAD: load(data, request.size); break;
        case CLONE: adopt(LLVMCloneModule(handle->module), handle->family); break;
        case RUN: run(handle, data, options); break;
        case COUNT: count(handle->module); break;
        case TEXT: send_text(handle->module); break;
        case BITCODE: send_bitcode(handle->module); break;
        case FREE: release(handle); break;
        }
        free(data);
    }
    return 0;
}
