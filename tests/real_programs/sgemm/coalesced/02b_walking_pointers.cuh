#pragma once

#include <algorithm>
#include <cassert>
#include <cstdio>
#include <cublas_v2.h>
#include <cuda_runtime.h>

// Neighbouring threads take neighbouring columns, so a warp reads B in one go.
template <const uint SIDE>
__global__ void gemmWalkingPointers(int M, int N, int K, float alpha,
                              const float *A, const float *B, float beta, float *C) {
  const int row = blockIdx.x * SIDE + threadIdx.x / SIDE;
  const int col = blockIdx.y * SIDE + threadIdx.x % SIDE;

  if (row < M and col < N) {
    float dot = 0.0;
    A += row * K;
    B += col;
    for (const float *end = A + K; A != end; A += 1, B += K) {
      dot += *A * *B;
    }
    C[row * N + col] = alpha * dot + beta * C[row * N + col];
  }
}
