// Error checks that the samples share. Add this folder to the include path.

#ifndef SAMPLE_SUPPORT_H_
#define SAMPLE_SUPPORT_H_

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

template <typename Status>
void dieUnlessZero(Status status, const char *const call, const char *const file, int const line) {
  if (status) {
    fprintf(stderr, "%s(%d): %s gave %s\n", file, line, call, cudaGetErrorName(status));
    exit(EXIT_FAILURE);
  }
}

#define mustSucceed(call) dieUnlessZero((call), #call, __FILE__, __LINE__)
#define mustHaveLaunched(name) dieUnlessZero(cudaGetLastError(), name, __FILE__, __LINE__)

#endif  // SAMPLE_SUPPORT_H_
