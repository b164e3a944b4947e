#pragma once

#include <algorithm>
#include <cassert>
#include <cstdio>
#include <cublas_v2.h>
#include <cuda_runtime.h>

// A block computes ROWS by COLS of C, and a thread a patch of PR by PC in registers.
template <const int ROWS, const int COLS, const int DEPTH, const int PR, const int PC>
__global__ void __launch_bounds__((ROWS * COLS) / (PR * PC), 1)
    gemmPatches(int M, int N, int K, float alpha, const float *A, const float *B, float beta, float *C) {
  constexpr uint THREADS = (ROWS * COLS) / (PR * PC);
  __shared__ float tileA[ROWS][DEPTH];
  __shared__ float tileB[DEPTH][COLS];

  const uint top = blockIdx.y * ROWS;
  const uint left = blockIdx.x * COLS;
  const uint patchTop = threadIdx.x / (COLS / PC) * PR;
  const uint patchLeft = threadIdx.x % (COLS / PC) * PC;

  float patch[PR][PC] = {};
  for (uint k0 = 0; k0 < K; k0 += DEPTH) {
    for (uint at = threadIdx.x; at < ROWS * DEPTH; at += THREADS) {
      const uint r = at / DEPTH, k = at % DEPTH;
      tileA[r][k] = top + r < M && k0 + k < K ? A[(top + r) * K + k0 + k] : 0.0f;
    }
    for (uint at = threadIdx.x; at < DEPTH * COLS; at += THREADS) {
      const uint k = at / COLS, c = at % COLS;
      tileB[k][c] = left + c < N && k0 + k < K ? B[(k0 + k) * N + left + c] : 0.0f;
    }
    __syncthreads();

    for (uint k = 0; k < DEPTH; ++k) {
#pragma unroll
      for (uint r = 0; r < PR; ++r) {
#pragma unroll
        for (uint c = 0; c < PC; ++c) {
          patch[r][c] += tileA[patchTop + r][k] * tileB[k][patchLeft + c];
        }
      }
    }
    __syncthreads();
  }

  for (uint r = 0; r < PR; ++r) {
    for (uint c = 0; c < PC; ++c) {
      const uint row = top + patchTop + r, col = left + patchLeft + c;
      if (row < M && col < N) {
        C[row * N + col] = alpha * patch[r][c] + beta * C[row * N + col];
      }
    }
  }
}
