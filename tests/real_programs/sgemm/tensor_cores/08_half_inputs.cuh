#pragma once

#include <algorithm>
#include <cassert>
#include <cstdio>
#include <cublas_v2.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

// A and B in half precision, with sums in single.
__global__ void gemmHalfInputs(int M, int N, int K, float alpha,
                               const half *A, const half *B, float beta, float *C) {
  const uint row = blockIdx.y * blockDim.y + threadIdx.y;
  const uint col = blockIdx.x * blockDim.x + threadIdx.x;

  float dot = 0.0;
  for (int k = 0; k < K; ++k) {
    dot += __half2float(A[row * K + k]) * __half2float(B[k * N + col]);
  }
  C[row * N + col] = alpha * dot + beta * C[row * N + col];
}
