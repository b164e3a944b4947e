// With this macro, NVIDIA's headers give the same calls, and the driver's, their names that end in _ptds and _ptsz.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#define __cudaLaunchKernel __cudaLaunchKernel_ptsz
#include "stream_calls.cpp"
