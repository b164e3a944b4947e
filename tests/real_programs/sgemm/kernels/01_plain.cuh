#pragma once

#include <algorithm>
#include <cassert>
#include <cstdio>
#include <cublas_v2.h>
#include <cuda_runtime.h>

// C = alpha * A B + beta * C. A is M by K, B is K by N, and all are row-major.
__global__ void gemmPlain(int M, int N, int K, float alpha,
                          const float *A, const float *B, float beta, float *C) {
  const uint row = blockIdx.x * blockDim.x + threadIdx.x;
  const uint col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= M || col >= N) {
    return;
  }

  float dot = 0.0;
  for (int k = 0; k < K; ++k) {
    dot += A[row * K + k] * B[k * N + col];
  }
  C[row * N + col] = alpha * dot + beta * C[row * N + col];
}
