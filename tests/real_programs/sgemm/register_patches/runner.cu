#include "../kernels/01_plain.cuh"
#include "04_patches.cuh"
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

void launchPatches(int M, int N, int K, float alpha, float *A, float *B, float beta, float *C) {
  const uint DEPTH = 8;
  const uint PATCH = 4;
  if (M >= 64 and N >= 64) {
    const uint SIDE = 64;
    dim3 gridDim(TILES(N, SIDE), TILES(M, SIDE));
    dim3 blockDim((SIDE * SIDE) / (PATCH * PATCH));
    gemmPatches<SIDE, SIDE, DEPTH, PATCH, PATCH>
        <<<gridDim, blockDim>>>(M, N, K, alpha, A, B, beta, C);
  } else {
    const uint SIDE = 32;
    dim3 gridDim(TILES(N, SIDE), TILES(M, SIDE));
    dim3 blockDim((SIDE * SIDE) / (PATCH * PATCH));
    gemmPatches<SIDE, SIDE, DEPTH, PATCH, PATCH>
        <<<gridDim, blockDim>>>(M, N, K, alpha, A, B, beta, C);
  }
}

void launchTunedPatches(int M, int N, int K, float alpha, float *A, float *B, float beta, float *C) {
  const uint ROWS = 32;
  const uint COLS = 32;
  const uint DEPTH = 16;
  const uint PR = 4;
  const uint PC = 2;
  static_assert(ROWS % PR == 0 and COLS % PC == 0, "patches must fill the tile");
  cudaFuncSetAttribute(gemmPatches<ROWS, COLS, DEPTH, PR, PC>, cudaFuncAttributePreferredSharedMemoryCarveout,
                       cudaSharedmemCarveoutMaxShared);
  dim3 gridDim(TILES(M, ROWS), TILES(N, COLS));
  dim3 blockDim((ROWS * COLS) / (PR * PC));
  gemmPatches<ROWS, COLS, DEPTH, PR, PC>
      <<<gridDim, blockDim>>>(M, N, K, alpha, A, B, beta, C);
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
    launchPatches(M, N, K, alpha, A, B, beta, C);
    break;
  case 3:
    launchTunedPatches(M, N, K, alpha, A, B, beta, C);
    break;
  default:
    throw std::out_of_range("no such step");
  }
}
