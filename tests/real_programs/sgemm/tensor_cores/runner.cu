#include "08_half_inputs.cuh"
#include "09_fragments.cuh"
#include "../runner.cuh"
#include <iomanip>
#include <stdexcept>

void launchLibrary(int M, int N, int K, float alpha, half *A, half *B, float beta, float *C,
                   cublasHandle_t handle) {
  // the library is column-major, so it is asked for the transpose of C
  cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, M, K, &alpha, B, CUDA_R_16F, N, A, CUDA_R_16F, K,
               &beta, C, CUDA_R_32F, N, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

void launchHalfInputs(int M, int N, int K, float alpha, half *A, half *B, float beta, float *C) {
  dim3 gridDim(N / 16, M / 16);
  dim3 blockDim(16, 16);
  gemmHalfInputs<<<gridDim, blockDim>>>(M, N, K, alpha, A, B, beta, C);
}

void launchFragments(int M, int N, int K, float alpha, half *A, half *B, float beta, float *C) {
  const uint WARPS = 2;
  dim3 gridDim(N / FRAGMENT, TILES(M, WARPS * FRAGMENT));
  dim3 blockDim(32, WARPS);
  gemmFragments<wmma::row_major><<<gridDim, blockDim>>>(M, N, K, alpha, A, B, beta, C);
}

void launchMoreWarps(int M, int N, int K, float alpha, half *A, half *B, float beta, float *C) {
  const uint WARPS = 4;
  dim3 gridDim(N / FRAGMENT, TILES(M, WARPS * FRAGMENT));
  dim3 blockDim(32, WARPS);
  gemmFragments<wmma::col_major><<<gridDim, blockDim>>>(M, N, K, alpha, A, B, beta, C);
}

void launchStep(int step, int M, int N, int K, float alpha, half *A, half *B, float beta, float *C,
                cublasHandle_t handle) {
  switch (step) {
  case 0:
    launchLibrary(M, N, K, alpha, A, B, beta, C, handle);
    break;
  case 1:
    launchHalfInputs(M, N, K, alpha, A, B, beta, C);
    break;
  case 2:
    launchFragments(M, N, K, alpha, A, B, beta, C);
    break;
  case 3:
    launchMoreWarps(M, N, K, alpha, A, B, beta, C);
    break;
  default:
    throw std::out_of_range("no such step");
  }
}
