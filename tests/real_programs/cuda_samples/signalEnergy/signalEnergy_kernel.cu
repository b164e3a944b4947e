/*
    The sum of squares of a signal. Each block leaves one partial sum, and the
    host adds those.
*/

#ifndef SIGNAL_ENERGY_KERNEL_CU_
#define SIGNAL_ENERGY_KERNEL_CU_

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <stdio.h>

#include <block_scratch.cuh>

namespace cg = cooperative_groups;

/* One sample a thread, and a tree of neighbours. */
template <class T>
__global__ void energy0(T *d_signal, T *d_partial, unsigned int length) {
  cg::thread_block block = cg::this_thread_block();
  T *slots = BlockScratch<T>();
  const unsigned int me = threadIdx.x;
  const unsigned int at = blockIdx.x * blockDim.x + me;

  const T sample = at < length ? d_signal[at] : T(0);
  slots[me] = sample * sample;

  for (unsigned int gap = 1; gap < blockDim.x; gap <<= 1) {
    cg::sync(block);
    if ((me & (2 * gap - 1)) == 0) slots[me] += slots[me + gap];
  }

  if (me == 0) d_partial[blockIdx.x] = slots[0];
}

/* Many samples a thread, a tree of halves, and shuffles in the last warp. */
template <class T, unsigned int kThreads>
__global__ void energy1(const T *__restrict__ d_signal, T *__restrict__ d_partial, unsigned int length) {
  cg::thread_block block = cg::this_thread_block();
  T *slots = BlockScratch<T>();
  const unsigned int me = block.thread_rank();

  T mine = 0;
  for (unsigned int at = blockIdx.x * kThreads + me; at < length; at += kThreads * gridDim.x) {
    mine += d_signal[at] * d_signal[at];
  }
  slots[me] = mine;
  cg::sync(block);

#pragma unroll
  for (unsigned int half = kThreads / 2; half >= 32; half /= 2) {
    if (me < half) slots[me] += slots[me + half];
    cg::sync(block);
  }

  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  if (warp.meta_group_rank() == 0) {
    mine = slots[me];
    for (int gap = 16; gap >= 1; gap /= 2) mine += warp.shfl_down(mine, gap);
    if (me == 0) d_partial[blockIdx.x] = mine;
  }
}

/* The last warp stays in shared memory, for devices without shuffles. */
template <class T, unsigned int kThreads>
__global__ void energy2(const T *__restrict__ d_signal, T *__restrict__ d_partial, unsigned int length) {
  cg::thread_block block = cg::this_thread_block();
  T *slots = BlockScratch<T>();
  const unsigned int me = block.thread_rank();

  T mine = 0;
  for (unsigned int at = blockIdx.x * kThreads + me; at < length; at += kThreads * gridDim.x) {
    mine += d_signal[at] * d_signal[at];
  }
  slots[me] = mine;
  cg::sync(block);

#pragma unroll
  for (unsigned int half = kThreads / 2; half >= 32; half /= 2) {
    if (me < half) slots[me] += slots[me + half];
    cg::sync(block);
  }

  if (me < 16) {
    volatile T *live = slots;
    live[me] += live[me + 16];
    live[me] += live[me + 8];
    live[me] += live[me + 4];
    live[me] += live[me + 2];
    live[me] += live[me + 1];
    if (me == 0) d_partial[blockIdx.x] = live[0];
  }
}

template <class T, unsigned int kThreads>
static void launchSized(int version, int blocks, T *d_signal, T *d_partial, int length) {
  auto kernel = version == 1 ? energy1<T, kThreads> : energy2<T, kThreads>;
  kernel<<<blocks, kThreads, kThreads * sizeof(T)>>>(d_signal, d_partial, length);
}

template <class T>
void signalEnergy(int version, int blocks, int threads, T *d_signal, T *d_partial, int length) {
  if (version == 0) {
    energy0<T><<<blocks, threads, threads * sizeof(T)>>>(d_signal, d_partial, length);
    return;
  }

  switch (threads) {
    case 64:
      launchSized<T, 64>(version, blocks, d_signal, d_partial, length);
      break;

    case 128:
      launchSized<T, 128>(version, blocks, d_signal, d_partial, length);
      break;

    case 256:
      launchSized<T, 256>(version, blocks, d_signal, d_partial, length);
      break;

    default:
      printf("signalEnergy has no kernel for %d threads\n", threads);
  }
}

template void signalEnergy<float>(int, int, int, float *, float *, int);
template void signalEnergy<double>(int, int, int, double *, double *, int);

#endif  // SIGNAL_ENERGY_KERNEL_CU_
