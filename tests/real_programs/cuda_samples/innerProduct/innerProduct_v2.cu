/*
    The inner product of two vectors, left on the device
*/

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <stdio.h>

#include <vector>

#include <sample_support.h>

namespace cg = cooperative_groups;

#if defined(TINY_PROBLEM)
#define LENGTH 77
#elif defined(SMALL_PROBLEM)
#define LENGTH 3001
#else
#define LENGTH 50000
#endif

#define BLOCK 128
#define MAX_BLOCKS 24

// Thread 0 gets the result.
__device__ float blockTotal(float mine, const cg::thread_block &block) {
  __shared__ float ofWarp[BLOCK / 32];
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);

  mine = cg::reduce(warp, mine, cg::plus<float>());
  if (warp.thread_rank() == 0) ofWarp[warp.meta_group_rank()] = mine;
  cg::sync(block);

  if (block.thread_rank() == 0) {
    for (int w = 1; w < BLOCK / 32; ++w) mine += ofWarp[w];
  }
  return mine;
}

__device__ float partials[MAX_BLOCKS];
__device__ unsigned int blocksDone = 0;

// The block that finishes last adds up what the others left.
__global__ void onePass(float *d_result, const float *d_left, const float *d_right, unsigned int n) {
  float mine = 0;
  for (unsigned int at = blockIdx.x * BLOCK + threadIdx.x; at < n; at += gridDim.x * BLOCK) {
    mine += d_left[at] * d_right[at];
  }
  mine = blockTotal(mine, cg::this_thread_block());
  if (threadIdx.x != 0) return;

  volatile float *seen = partials;
  seen[blockIdx.x] = mine;
  __threadfence();

  if (atomicAdd(&blocksDone, 1) == gridDim.x - 1) {
    __threadfence();
    float total = 0;
    for (unsigned int b = 0; b < gridDim.x; ++b) total += seen[b];
    *d_result = total;
    blocksDone = 0;
  }
}

extern "C" void innerProduct(float *d_result, const float *d_left, const float *d_right, int n) {
  onePass<<<min(n / BLOCK + 1, MAX_BLOCKS), BLOCK>>>(d_result, d_left, d_right, n);
  mustHaveLaunched("innerProduct");
}

int main() {
  std::vector<float> left(LENGTH), right(LENGTH);
  double wanted = 0;
  for (int i = 0; i < LENGTH; ++i) {
    left[i] = (i % 13 - 5) / 4.0f;
    right[i] = (i % 7 - 2) / 2.0f;
    wanted += left[i] * right[i];
  }

  const size_t bytes = LENGTH * sizeof(float);
  float *d_left, *d_right, *d_result;
  mustSucceed(cudaMalloc((void **)&d_left, bytes));
  mustSucceed(cudaMalloc((void **)&d_right, bytes));
  mustSucceed(cudaMalloc((void **)&d_result, sizeof(float)));
  mustSucceed(cudaMemcpy(d_left, left.data(), bytes, cudaMemcpyHostToDevice));
  mustSucceed(cudaMemcpy(d_right, right.data(), bytes, cudaMemcpyHostToDevice));

  innerProduct(d_result, d_left, d_right, LENGTH);

  float got;
  mustSucceed(cudaMemcpy(&got, d_result, sizeof(float), cudaMemcpyDeviceToHost));
  printf("%d elements: GPU %.3f, CPU %.3f\n", LENGTH, got, wanted);

  mustSucceed(cudaFree(d_left));
  mustSucceed(cudaFree(d_right));
  mustSucceed(cudaFree(d_result));
  return got == wanted ? EXIT_SUCCESS : EXIT_FAILURE;
}
