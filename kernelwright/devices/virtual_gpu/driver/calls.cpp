// What every call has in common: the lock, initialisation, handles, and the words for a refusal.
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "driver.h"

namespace kernelwright::driver {
namespace {

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
bool is_initialised, is_forked;
u64 last_id = 0x1000;  // above the handles that cuda.h gives a meaning
thread_local bool is_inside_call;
thread_local char message[8192];

const char *words_for(CUresult result) {
    switch (result) {
    case CUDA_SUCCESS: return "no error";
    case CUDA_ERROR_INVALID_VALUE: return "invalid argument";
    case CUDA_ERROR_OUT_OF_MEMORY: return "out of memory";
    case CUDA_ERROR_NOT_INITIALIZED: return "initialization error";
    case CUDA_ERROR_INVALID_DEVICE: return "invalid device ordinal";
    case CUDA_ERROR_INVALID_IMAGE: return "device kernel image is invalid";
    case CUDA_ERROR_INVALID_CONTEXT: return "invalid device context";
    case CUDA_ERROR_NO_BINARY_FOR_GPU: return "no kernel image is available for execution on the device";
    case CUDA_ERROR_UNSUPPORTED_LIMIT: return "limit is not supported on this architecture";
    case CUDA_ERROR_INVALID_PTX: return "a PTX JIT compilation failed";
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND: return "PTX JIT compiler library not found";
    case CUDA_ERROR_FILE_NOT_FOUND: return "file not found";
    case CUDA_ERROR_OPERATING_SYSTEM: return "OS call failed or operation not supported on this OS";
    case CUDA_ERROR_INVALID_HANDLE: return "invalid resource handle";
    case CUDA_ERROR_NOT_FOUND: return "named symbol not found";
    case CUDA_ERROR_NOT_READY: return "device not ready";
    case CUDA_ERROR_ILLEGAL_ADDRESS: return "an illegal memory access was encountered";
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: return "too many resources requested for launch";
    case CUDA_ERROR_CONTEXT_IS_DESTROYED: return "context is destroyed";
    case CUDA_ERROR_ASSERT: return "device-side assert triggered";
    case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED: return "part or all of the memory range is already mapped";
    case CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED: return "pointer does not correspond to a registered memory region";
    case CUDA_ERROR_HARDWARE_STACK_ERROR: return "hardware stack error";
    case CUDA_ERROR_ILLEGAL_INSTRUCTION: return "an illegal instruction was encountered";
    case CUDA_ERROR_MISALIGNED_ADDRESS: return "misaligned address";
    case CUDA_ERROR_LAUNCH_FAILED: return "unspecified launch failure";
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE: return "too many blocks in cooperative launch";
    case CUDA_ERROR_NOT_PERMITTED: return "operation not permitted";
    case CUDA_ERROR_NOT_SUPPORTED: return "operation not supported";
    default: return nullptr;
    }
}

}  // namespace

Turn::Turn() : holds_lock(!is_inside_call && !is_forked) {
    if (!holds_lock) return;
    pthread_mutex_lock(&lock);
    is_inside_call = true;
}

Turn::~Turn() {
    if (!holds_lock) return;
    is_inside_call = false;
    pthread_mutex_unlock(&lock);
}

CUresult Turn::admit_before_init() const {
    REQUIRE(!is_forked, NOT_INITIALIZED, "The driver cannot be used in a process that was forked after cuInit.");
    REQUIRE(holds_lock, NOT_PERMITTED, "A host function must not call the driver.");
    forget_message();
    return CUDA_SUCCESS;
}

CUresult Turn::admit() const {
    TRY(admit_before_init());
    REQUIRE(is_initialised, NOT_INITIALIZED, "Call cuInit first.");
    return CUDA_SUCCESS;
}

CUresult refuse(CUresult error, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    return error;
}

const char *last_message() { return message; }

void forget_message() { message[0] = 0; }

u64 new_id() { return ++last_id; }

void Registry::add(Object *object, Context *context) {
    object->context = context;
    object->older = newest;
    newest = object;
}

Object *Registry::find(const void *handle) const {
    Object *object = newest;
    while (object && object->id != reinterpret_cast<u64>(handle)) object = object->older;
    return object;
}

void Registry::destroy(Object *object) {
    Object **link = &newest;
    while (*link != object) link = &(*link)->older;
    *link = object->older;
    delete object;
}

void Registry::destroy_all_of(const Context *context) {
    for (Object *object = newest, *older; object; object = older) {
        older = object->older;
        if (object->context == context) destroy(object);
    }
}

}  // namespace kernelwright::driver

using namespace kernelwright::driver;

CUresult cuInit(unsigned flags) {
    Turn turn;
    TRY(turn.admit_before_init());
    REQUIRE(flags == 0, INVALID_VALUE, "The flags must be 0.");
    if (is_initialised) return CUDA_SUCCESS;
    TRY(configure_device());
    pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
    is_initialised = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    REQUIRE_GIVEN(version);
    *version = 13000;
    return CUDA_SUCCESS;
}

// Asking about a failure leaves its message as it is.
CUresult cuGetErrorName(CUresult result, const char **name) {
    if (!name) return CUDA_ERROR_INVALID_VALUE;
    switch (result) {
#define RESULT(constant) \
    case constant: *name = #constant; return CUDA_SUCCESS;
#include "declared_results.h"
    default: *name = nullptr; return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuGetErrorString(CUresult result, const char **words) {
    TRY(cuGetErrorName(result, words));
    if (words_for(result)) *words = words_for(result);
    return CUDA_SUCCESS;
}

const char *kernelwrightLastMessage() { return message; }
