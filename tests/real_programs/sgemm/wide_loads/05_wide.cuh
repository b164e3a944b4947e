#pragma once

#include <algorithm>
#include <cassert>
#include <cstdio>
#include <cublas_v2.h>
#include <cuda_runtime.h>

namespace wide {
__device__ __forceinline__ float4 &four(float *at) { return *reinterpret_cast<float4 *>(at); }
} // namespace wide

// Every access moves four floats. M and N are multiples of SIDE, and K of DEPTH.
template <const int SIDE, const int DEPTH>
__global__ void gemmWide(int M, int N, int K, float alpha,
                         float *A, float *B, float beta, float *C) {
  static_assert(SIDE * DEPTH / 4 == SIDE * SIDE / 16, "each thread loads four floats of each tile");

  // A's tile is stored transposed, so that a patch's rows lie side by side
  __shared__ __align__(16) float tileA[DEPTH * SIDE];
  __shared__ __align__(16) float tileB[DEPTH * SIDE];

  A += blockIdx.y * SIDE * K;
  B += blockIdx.x * SIDE;
  C += blockIdx.y * SIDE * N + blockIdx.x * SIDE;

  const uint rowA = threadIdx.x * 4 / DEPTH, kA = threadIdx.x * 4 % DEPTH;
  const uint kB = threadIdx.x * 4 / SIDE, colB = threadIdx.x * 4 % SIDE;
  const uint patchTop = kB * 4, patchLeft = colB;

  float4 patch[4] = {};
  for (uint k0 = 0; k0 < K; k0 += DEPTH, A += DEPTH, B += DEPTH * N) {
    const float4 fromA = wide::four(A + rowA * K + kA);
    const float parts[] = {fromA.x, fromA.y, fromA.z, fromA.w};
    for (uint i = 0; i < 4; ++i) {
      tileA[(kA + i) * SIDE + rowA] = parts[i];
    }
    wide::four(tileB + kB * SIDE + colB) = wide::four(B + kB * N + colB);
    __syncthreads();

    for (uint k = 0; k < DEPTH; ++k) {
      const float4 b = wide::four(tileB + k * SIDE + patchLeft);
      for (uint r = 0; r < 4; ++r) {
        const float a = tileA[k * SIDE + patchTop + r];
        patch[r].x += a * b.x;
        patch[r].y += a * b.y;
        patch[r].z += a * b.z;
        patch[r].w += a * b.w;
      }
    }
    __syncthreads();
  }

  for (uint r = 0; r < 4; ++r) {
    float4 &c = wide::four(C + (patchTop + r) * N + patchLeft);
    c = make_float4(alpha * patch[r].x + beta * c.x, alpha * patch[r].y + beta * c.y,
                    alpha * patch[r].z + beta * c.z, alpha * patch[r].w + beta * c.w);
  }
}
