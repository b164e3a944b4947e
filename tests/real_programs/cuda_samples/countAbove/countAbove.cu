/*
    Counts the readings above a limit. Passes of a reduction shrink the counts
    until one is left, and the host function returns it.

    --version=<N>  0: passes of a tree, 1: votes and one atomic a warp,
                   2: the same on two streams
    --n=<N>        the number of readings
*/

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <stdio.h>

#include <algorithm>
#include <vector>

#include <helper_cuda.h>
#include <helper_functions.h>
#include <sample_support.h>

namespace cg = cooperative_groups;

static const int kBlock = 128;

struct IsAbove {
  float limit;
  __device__ int operator()(float reading) const { return reading > limit; }
};

struct AsItIs {
  __device__ int operator()(int count) const { return count; }
};

template <class In, class Map>
__global__ void countPass(const In *d_in, int *d_out, int n, Map map) {
  __shared__ int slots[kBlock];
  cg::thread_block block = cg::this_thread_block();
  const int at = blockIdx.x * kBlock + threadIdx.x;

  slots[threadIdx.x] = at < n ? map(d_in[at]) : 0;
  for (int half = kBlock / 2; half > 0; half /= 2) {
    cg::sync(block);
    if (threadIdx.x < half) slots[threadIdx.x] += slots[threadIdx.x + half];
  }
  if (threadIdx.x == 0) d_out[blockIdx.x] = slots[0];
}

__device__ __forceinline__ int warpCount(int mine) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(0xffffffff, mine);
#else
  return cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), mine, cg::plus<int>());
#endif
}

__global__ void countAtomic(const float *d_readings, int *d_total, int n, IsAbove test) {
  int mine = 0;
  for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < n; at += gridDim.x * blockDim.x) {
    mine += test(d_readings[at]);
  }
  mine = warpCount(mine);
  if (threadIdx.x % warpSize == 0) atomicAdd(d_total, mine);
}

static int blocksFor(int n) { return std::max(1, (n + kBlock - 1) / kBlock); }

int countAbove0(const float *d_readings, int n, float limit) {
  int left = blocksFor(n);
  int *d_from = NULL, *d_to = NULL;
  mustSucceed(cudaMalloc((void **)&d_from, left * sizeof(int)));
  mustSucceed(cudaMalloc((void **)&d_to, blocksFor(left) * sizeof(int)));

  countPass<<<left, kBlock>>>(d_readings, d_from, n, IsAbove{limit});
  for (; left > 1; left = blocksFor(left)) {
    countPass<<<blocksFor(left), kBlock>>>(d_from, d_to, left, AsItIs());
    std::swap(d_from, d_to);
  }
  mustHaveLaunched("countPass");

  int total;
  mustSucceed(cudaMemcpy(&total, d_from, sizeof(int), cudaMemcpyDeviceToHost));
  mustSucceed(cudaFree(d_from));
  mustSucceed(cudaFree(d_to));
  return total;
}

int countAbove1(const float *d_readings, int n, float limit) {
  cudaDeviceProp prop;
  mustSucceed(cudaGetDeviceProperties(&prop, 0));

  int *d_total = NULL;
  mustSucceed(cudaMalloc((void **)&d_total, sizeof(int)));
  mustSucceed(cudaMemset(d_total, 0, sizeof(int)));

  const int blocks = std::min(blocksFor(n / 4), prop.multiProcessorCount);
  countAtomic<<<blocks, kBlock>>>(d_readings, d_total, n, IsAbove{limit});
  mustHaveLaunched("countAtomic");

  int total;
  mustSucceed(cudaMemcpy(&total, d_total, sizeof(int), cudaMemcpyDeviceToHost));
  mustSucceed(cudaFree(d_total));
  return total;
}

int countAbove2(const float *d_readings, int n, float limit) {
  int *d_total = NULL;
  mustSucceed(cudaMalloc((void **)&d_total, sizeof(int)));
  mustSucceed(cudaMemset(d_total, 0, sizeof(int)));
  mustSucceed(cudaDeviceSynchronize());

  cudaStream_t streams[2];
  const int starts[3] = {0, n / 2, n};
  for (int s = 0; s < 2; ++s) {
    const int part = starts[s + 1] - starts[s];
    mustSucceed(cudaStreamCreateWithFlags(&streams[s], cudaStreamNonBlocking));
    countAtomic<<<blocksFor(part / 4), kBlock, 0, streams[s]>>>(d_readings + starts[s], d_total, part, IsAbove{limit});
  }
  mustHaveLaunched("countAtomic");

  int total;
  mustSucceed(cudaMemcpyAsync(&total, d_total, sizeof(int), cudaMemcpyDeviceToHost, streams[1]));
  mustSucceed(cudaStreamSynchronize(streams[1]));
  for (cudaStream_t stream : streams) mustSucceed(cudaStreamDestroy(stream));
  mustSucceed(cudaFree(d_total));
  return total;
}

int main(int argc, char **argv) {
  findCudaDevice(argc, (const char **)argv);

  int n = 1 << 24;
  if (checkCmdLineFlag(argc, (const char **)argv, "n")) n = getCmdLineArgumentInt(argc, (const char **)argv, "n");
  const int version = getCmdLineArgumentInt(argc, (const char **)argv, "version");
  int (*const versions[])(const float *, int, float) = {countAbove0, countAbove1, countAbove2};

  std::vector<float> readings(n);
  for (float &reading : readings) reading = rand() / (float)RAND_MAX;
  const int wanted = std::count_if(readings.begin(), readings.end(), [](float r) { return r > 0.75f; });

  float *d_readings = NULL;
  checkCudaErrors(cudaMalloc((void **)&d_readings, n * sizeof(float)));
  checkCudaErrors(cudaMemcpy(d_readings, readings.data(), n * sizeof(float), cudaMemcpyHostToDevice));

  StopWatchInterface *watch = NULL;
  sdkCreateTimer(&watch);
  int got = 0;
  for (int run = 0; run < 50; ++run) {
    sdkStartTimer(&watch);
    got = versions[version % 3](d_readings, n, 0.75f);
    sdkStopTimer(&watch);
  }
  printf("GPU %d, CPU %d, %.3f ms\n", got, wanted, sdkGetAverageTimerValue(&watch));

  sdkDeleteTimer(&watch);
  checkCudaErrors(cudaFree(d_readings));
  return got == wanted ? EXIT_SUCCESS : EXIT_FAILURE;
}
