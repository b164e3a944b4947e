// Each thread's last error, and the words for errors. Where the driver has the same error, it has the same number.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runtime.h"

namespace kernelwright::runtime {
namespace {

constexpr char UNKNOWN_ERROR[] = "unrecognized error code";

thread_local const char *current_call;
thread_local cudaError_t last_error;

const char *words_for(cudaError_t error) {
    switch (error) {
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidPitchValue: return "invalid pitch argument";
    case cudaErrorInvalidSymbol: return "invalid device symbol";
    case cudaErrorInvalidMemcpyDirection: return "invalid copy direction for memcpy";
    case cudaErrorMissingConfiguration: return "__global__ function call is not configured";
    case cudaErrorInvalidDeviceFunction: return "invalid device function";
    default:
        const char *words;
        return cuGetErrorString(CUresult(error), &words) || !strncmp(words, "CUDA_", 5) ? nullptr : words;
    }
}

// Any call that needs a context fails with it.
cudaError_t fault_of_context() {
    unsigned flags;
    const CUresult result = cuCtxGetFlags(&flags);
    const bool is_fault = result >= CUDA_ERROR_ILLEGAL_ADDRESS && result <= CUDA_ERROR_LAUNCH_FAILED;
    return is_fault && result != CUDA_ERROR_CONTEXT_IS_DESTROYED ? cudaError_t(result) : cudaSuccess;
}

}  // namespace

Call::Call(const char *name) : outer(current_call) {
    if (!outer) current_call = name;
}

Call::~Call() { current_call = outer; }

cudaError_t refuse(cudaError_t error, const char *format, ...) {
    char reason[MESSAGE_BYTES], text[2 * MESSAGE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    if (error == cudaErrorNotSupported) {
        snprintf(text, sizeof text, "this use of %s (%s)", current_call, reason);
        return unsupported(text);
    }
    snprintf(text, sizeof text, "%s fails with %s: %s", current_call, cudaGetErrorName(error), reason);
    kernelwrightNoteFailedCall(text);
    return last_error = error;
}

cudaError_t unsupported(const char *feature) {
    kernelwrightNoteUnsupported(feature);
    return last_error = cudaErrorNotSupported;
}

cudaError_t checked(CUresult result) {
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY) return cudaError_t(result);
    return refuse(cudaError_t(result), "%s", kernelwrightLastMessage());
}

}  // namespace kernelwright::runtime

using namespace kernelwright::runtime;

cudaError_t cudaPeekAtLastError() { return last_error ? last_error : fault_of_context(); }

cudaError_t cudaGetLastError() {
    const cudaError_t error = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error) {
    switch (error) {
#define RESULT(constant) \
    case constant: return #constant;
#include "declared_runtime_results.h"
    default: return UNKNOWN_ERROR;
    }
}

const char *cudaGetErrorString(cudaError_t error) {
    const char *words = words_for(error);
    return words ? words : cudaGetErrorName(error);
}
