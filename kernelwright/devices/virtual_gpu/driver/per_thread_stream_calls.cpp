// With this macro, cuda.h gives the same calls their names that end in _ptds and _ptsz.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "stream_calls.cpp"
