// Every call in NVIDIA's headers exists, so that any program links. Those that no other file defines end here.
#include "driver.h"

using namespace kernelwright::driver;

EXPORTED CUresult kernelwrightUnsupported() {
    return refuse(CUDA_ERROR_NOT_SUPPORTED, "The virtual GPU does not offer this call.");
}

// Weak, so that the linker prefers a definition in any other file.
#define CALL(name) asm(".weak " name "\n.set " name ", kernelwrightUnsupported");
#include "declared_calls.h"
CALL("cuProfilerInitialize")

// These only tell a profiler when to look.
EXPORTED CUresult cuProfilerStart() {
    ENTER_CONTEXT();
    return CUDA_SUCCESS;
}

EXPORTED CUresult cuProfilerStop() { return cuProfilerStart(); }
