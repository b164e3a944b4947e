#include <cuda_runtime.h>
#include <stdexcept>

// For a small C and a long K: slices of K go to different blocks, and a second kernel adds them.
namespace {

constexpr int SLICES = 4;
constexpr int THREADS = 128;

__global__ void sliceProducts(int M, int N, int K, int depth, const float *A, const float *B, float *slices) {
  const int at = blockIdx.x * THREADS + threadIdx.x;
  if (at >= M * N) {
    return;
  }
  const int begin = blockIdx.y * depth;
  const int end = min(K, begin + depth);

  float dot = 0.0f;
  for (int k = begin; k < end; ++k) {
    dot += A[at / N * K + k] * B[k * N + at % N];
  }
  slices[blockIdx.y * M * N + at] = dot;
}

__global__ void joinSlices(int count, float alpha, const float *slices, float beta, float *C) {
  const int at = blockIdx.x * THREADS + threadIdx.x;
  if (at < count) {
    float dot = 0.0f;
    for (int s = 0; s < SLICES; ++s) {
      dot += slices[s * count + at];
    }
    C[at] = alpha * dot + beta * C[at];
  }
}

} // namespace

void launchSplitK(int M, int N, int K, float alpha, const float *A, const float *B, float beta, float *C) {
  float *slices = nullptr;
  if (cudaMalloc(&slices, sizeof(float) * SLICES * M * N) != cudaSuccess) {
    throw std::runtime_error("no room for the slices");
  }
  const int blocks = (M * N + THREADS - 1) / THREADS;
  const int depth = (K + SLICES - 1) / SLICES;
  sliceProducts<<<dim3(blocks, SLICES), THREADS>>>(M, N, K, depth, A, B, slices);
  joinSlices<<<blocks, THREADS>>>(M * N, alpha, slices, beta, C);
  cudaFree(slices);
}
