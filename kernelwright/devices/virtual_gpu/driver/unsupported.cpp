// Every call in NVIDIA's headers exists, so that any program links. Those that no other file defines end here.
#include "driver.h"

namespace {

CUresult refuse_call(const char *name) {
    kernelwright::driver::Turn turn;
    if (kernelwright::driver::is_recording()) kernelwrightNoteUnsupported(name);
    return kernelwright::driver::refuse(CUDA_ERROR_NOT_SUPPORTED, "The virtual GPU does not offer this call.");
}

}  // namespace

#define CALL(name) STAND_IN(name, refuse_call)
#include "declared_calls.h"
CALL("cuProfilerInitialize")

// These only tell a profiler when to look.
EXPORTED CUresult cuProfilerStart() {
    ENTER_CONTEXT();
    return CUDA_SUCCESS;
}

EXPORTED CUresult cuProfilerStop() { return cuProfilerStart(); }
