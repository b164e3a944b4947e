// Streams and events, as far as no default stream is involved. Their handles and flags are the driver's.
#include "runtime.h"

using namespace kernelwright::runtime;

cudaError_t cudaStreamCreate(cudaStream_t *stream) { FORWARD(cuStreamCreate(stream, cudaStreamDefault)); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) { FORWARD(cuStreamCreate(stream, flags)); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { FORWARD(cuStreamDestroy(stream)); }

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    FORWARD(cuStreamCreateWithPriority(stream, flags, priority));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    FORWARD(cuCtxGetStreamPriorityRange(least, greatest));
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { FORWARD(cuEventCreate(event, cudaEventDefault)); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) { FORWARD(cuEventCreate(event, flags)); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { FORWARD(cuEventDestroy(event)); }
cudaError_t cudaEventQuery(cudaEvent_t event) { FORWARD(cuEventQuery(event)); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { FORWARD(cuEventSynchronize(event)); }

// The driver has no clock. Launchers that time themselves must still run, so they get 0, which passes for no time.
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    ENTER();
    const CUresult result = cuEventElapsedTime(milliseconds, start, end);
    if (result != CUDA_ERROR_NOT_SUPPORTED) return checked(result);
    TRY(cuEventQuery(start));
    TRY(cuEventQuery(end));
    *milliseconds = 0;
    return cudaSuccess;
}
