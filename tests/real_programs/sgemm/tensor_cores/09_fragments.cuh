#pragma once

#include <algorithm>
#include <cassert>
#include <cstdio>
#include <cublas_v2.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <mma.h>

using namespace nvcuda;

const int FRAGMENT = 16;

// A warp computes one fragment of C. Every extent is a multiple of FRAGMENT.
template <typename LayoutOfB>
__global__ void gemmFragments(int M, int N, int K, float alpha,
                              const half *A, const half *B, float beta, float *C) {
  const uint top = (blockIdx.y * blockDim.y + threadIdx.y) * FRAGMENT;
  const uint left = blockIdx.x * FRAGMENT;
  if (top >= M) {
    return;
  }

  wmma::fragment<wmma::matrix_a, FRAGMENT, FRAGMENT, FRAGMENT, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, FRAGMENT, FRAGMENT, FRAGMENT, half, LayoutOfB> b;
  wmma::fragment<wmma::accumulator, FRAGMENT, FRAGMENT, FRAGMENT, float> dot, c;

  wmma::fill_fragment(dot, 0.0f);
  for (int k = 0; k < K; k += FRAGMENT) {
    wmma::load_matrix_sync(a, A + top * K + k, K);
    wmma::load_matrix_sync(b, B + k * N + left, N);
    wmma::mma_sync(dot, a, b, dot);
  }

  C += top * N + left;
  wmma::load_matrix_sync(c, C, N, wmma::mem_row_major);
  for (int i = 0; i < c.num_elements; ++i) {
    c.x[i] = alpha * dot.x[i] + beta * c.x[i];
  }
  wmma::store_matrix_sync(C, c, N, wmma::mem_row_major);
}
