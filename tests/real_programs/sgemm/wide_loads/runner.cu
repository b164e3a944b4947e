#include "../kernels/01_plain.cuh"
#include "05_wide.cuh"
#include "06_padded.cuh"
#include "../runner.cuh"
#include <iomanip>
#include <stdexcept>

void launchLibrary(int M, int N, int K, float alpha, float *A, float *B, float beta, float *C,
                   cublasHandle_t handle) {
  // the library is column-major, so it is asked for the transpose of C
  cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, M, K, &alpha, B, CUDA_R_32F, N, A, CUDA_R_32F, K,
               &beta, C, CUDA_R_32F, N, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

void launchPlain(int M, int N, int K, float alpha, float *A, float *B, float beta, float *C) {
  dim3 gridDim(TILES(M, 16), TILES(N, 16));
  dim3 blockDim(16, 16);
  gemmPlain<<<gridDim, blockDim>>>(M, N, K, alpha, A, B, beta, C);
}

void launchWide(int M, int N, int K, float alpha, float *A, float *B, float beta, float *C) {
  const uint SIDE = 32;
  const uint DEPTH = 8;
  assert(M % SIDE == 0 && N % SIDE == 0 && K % DEPTH == 0);
  dim3 gridDim(N / SIDE, M / SIDE);
  dim3 blockDim(SIDE * SIDE / 16);
  gemmWide<SIDE, DEPTH><<<gridDim, blockDim>>>(M, N, K, alpha, A, B, beta, C);
}

void launchPadded(int M, int N, int K, float alpha, float *A, float *B, float beta, float *C) {
  const uint SIDE = 32;
  const uint DEPTH = 8;
  assert(M % SIDE == 0 && N % SIDE == 0 && K % DEPTH == 0);
  dim3 gridDim(N / SIDE, M / SIDE);
  dim3 blockDim(SIDE * SIDE / 16);
  gemmPadded<SIDE, DEPTH><<<gridDim, blockDim>>>(M, N, K, alpha, A, B, beta, C);
}

void launchStep(int step, int M, int N, int K, float alpha, float *A, float *B, float beta, float *C,
                cublasHandle_t handle) {
  switch (step) {
  case 0:
    launchLibrary(M, N, K, alpha, A, B, beta, C, handle);
    break;
  case 1:
    launchPlain(M, N, K, alpha, A, B, beta, C);
    break;
  case 2:
    launchWide(M, N, K, alpha, A, B, beta, C);
    break;
  case 3:
    launchPadded(M, N, K, alpha, A, B, beta, C);
    break;
  default:
    throw std::out_of_range("no such step");
  }
}
