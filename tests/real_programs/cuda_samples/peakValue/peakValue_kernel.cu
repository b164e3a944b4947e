/*
    The greatest value of an array
*/

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <stdio.h>

#include <helper_cuda.h>
#include <block_scratch.cuh>

#include "peakValue.h"

namespace cg = cooperative_groups;

// A tree in shared memory. Any element will do as a start.
template <class T>
__global__ void peakKernel0(const T *d_values, T *d_peaks, unsigned int count) {
  T *slots = BlockScratch<T>();

  T best = d_values[0];
  for (unsigned int at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) {
    best = max(best, d_values[at]);
  }
  slots[threadIdx.x] = best;

  for (unsigned int half = blockDim.x >> 1; half; half >>= 1) {
    __syncthreads();
    if (threadIdx.x < half) slots[threadIdx.x] = max(slots[threadIdx.x], slots[threadIdx.x + half]);
  }

  if (threadIdx.x == 0) d_peaks[blockIdx.x] = slots[0];
}

// Each warp reduces in registers.
template <class T, unsigned int kThreads>
__global__ void peakKernel1(const T *d_values, T *d_peaks, unsigned int count) {
  T *ofWarp = BlockScratch<T>();
  cg::thread_block block = cg::this_thread_block();
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);

  T best = d_values[0];
  for (unsigned int at = blockIdx.x * kThreads + threadIdx.x; at < count; at += gridDim.x * kThreads) {
    best = max(best, d_values[at]);
  }

  best = cg::reduce(warp, best, cg::greater<T>());
  if (warp.thread_rank() == 0) ofWarp[warp.meta_group_rank()] = best;
  block.sync();

  if (threadIdx.x == 0) {
    for (unsigned int w = 1; w < kThreads / 32; ++w) best = max(best, ofWarp[w]);
    d_peaks[blockIdx.x] = best;
  }
}

// Loads through the read-only cache, and saves the first one.
template <class T, unsigned int kThreads>
__global__ void peakKernel2(const T *d_values, T *d_peaks, unsigned int count) {
  T *ofWarp = BlockScratch<T>();
  cg::thread_block block = cg::this_thread_block();
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);

  T best = 0;
  for (unsigned int at = blockIdx.x * kThreads + threadIdx.x; at < count; at += gridDim.x * kThreads) {
    best = max(best, __ldg(d_values + at));
  }

  best = cg::reduce(warp, best, cg::greater<T>());
  if (warp.thread_rank() == 0) ofWarp[warp.meta_group_rank()] = best;
  block.sync();

  if (threadIdx.x == 0) {
    for (unsigned int w = 1; w < kThreads / 32; ++w) best = max(best, ofWarp[w]);
    d_peaks[blockIdx.x] = best;
  }
}

template <class T>
void findPeak0(int count, int threads, int blocks, T *d_values, T *d_peaks) {
  peakKernel0<T><<<blocks, threads, threads * sizeof(T)>>>(d_values, d_peaks, count);
}

template <class T>
void findPeak1(int count, int threads, int blocks, T *d_values, T *d_peaks) {
  dim3 grid(blocks, 1, 1);
  int bytes = threads / 32 * sizeof(T);

  switch (threads) {
    case 256:
      peakKernel1<T, 256><<<grid, 256, bytes>>>(d_values, d_peaks, count);
      break;

    case 128:
      peakKernel1<T, 128><<<grid, 128, bytes>>>(d_values, d_peaks, count);
      break;

    case 64:
      peakKernel1<T, 64><<<grid, 64, bytes>>>(d_values, d_peaks, count);
      break;

    case 32:
      peakKernel1<T, 32><<<grid, 32, bytes>>>(d_values, d_peaks, count);
      break;

    default:
      printf("%d threads are not supported\n", threads);
  }
}

template <class T>
void findPeak2(int count, int threads, int blocks, T *d_values, T *d_peaks) {
  dim3 grid(blocks, 1, 1);
  int bytes = threads / 32 * sizeof(T);

  switch (threads) {
    case 256:
      peakKernel2<T, 256><<<grid, 256, bytes>>>(d_values, d_peaks, count);
      break;

    case 128:
      peakKernel2<T, 128><<<grid, 128, bytes>>>(d_values, d_peaks, count);
      break;

    case 64:
      peakKernel2<T, 64><<<grid, 64, bytes>>>(d_values, d_peaks, count);
      break;

    case 32:
      peakKernel2<T, 32><<<grid, 32, bytes>>>(d_values, d_peaks, count);
      break;

    default:
      printf("%d threads are not supported\n", threads);
  }
}

extern "C" int chooseDevice(int argc, const char **argv) {
  int device = findCudaDevice(argc, argv);
  checkCudaErrors(cudaSetDevice(device));
  return device;
}

template void findPeak0<int>(int, int, int, int *, int *);
template void findPeak0<double>(int, int, int, double *, double *);
template void findPeak1<int>(int, int, int, int *, int *);
template void findPeak1<double>(int, int, int, double *, double *);
template void findPeak2<int>(int, int, int, int *, int *);
template void findPeak2<double>(int, int, int, double *, double *);
