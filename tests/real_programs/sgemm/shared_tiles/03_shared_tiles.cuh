#pragma once

#include <algorithm>
#include <cassert>
#include <cstdio>
#include <cublas_v2.h>
#include <cuda_runtime.h>

template <const int SIDE>
__global__ void gemmSharedTiles(int M, int N, int K, float alpha,
                                const float *A, const float *B, float beta, float *C) {
  __shared__ float tileA[SIDE * SIDE];
  __shared__ float tileB[SIDE * SIDE];

  const uint down = threadIdx.x / SIDE;
  const uint across = threadIdx.x % SIDE;
  const uint row = blockIdx.y * SIDE + down;
  const uint col = blockIdx.x * SIDE + across;
  assert(blockDim.x == SIDE * SIDE);

  float dot = 0.0;
  for (int k0 = 0; k0 < K; k0 += SIDE) {
    // zeros stand in for what lies outside the matrices
    tileA[threadIdx.x] = row < M && k0 + across < K ? A[row * K + k0 + across] : 0;
    tileB[threadIdx.x] = col < N && k0 + down < K ? B[(k0 + down) * N + col] : 0;
    __syncthreads();

    for (int k = 0; k < SIDE; ++k) {
      dot += tileA[down * SIDE + k] * tileB[k * SIDE + across];
    }
    __syncthreads();
  }

  if (row < M && col < N) {
    C[row * N + col] = alpha * dot + beta * C[row * N + col];
  }
}
