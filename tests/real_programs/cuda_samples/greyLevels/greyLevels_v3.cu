/*
    How many pixels of an image have each of 64 grey levels
*/

#include <cooperative_groups.h>
#include <stdio.h>

#include <vector>

#include <sample_support.h>

namespace cg = cooperative_groups;

#if defined(TINY_PROBLEM)
#define PIXELS 101
#elif defined(SMALL_PROBLEM)
#define PIXELS 4099
#else
#define PIXELS 60000
#endif

#define LEVELS 64
#define LEVEL_OF(pixel) ((pixel) >> 2)

typedef unsigned char uchar;
typedef unsigned int uint;

// Each block counts in shared memory first.
template <uint kThreads>
__global__ void countLevels(uint *d_counts, const uchar *d_image, uint pixels) {
  __shared__ uint counts[LEVELS];
  cg::thread_block block = cg::this_thread_block();

  if (threadIdx.x < LEVELS) counts[threadIdx.x] = 0;
  cg::sync(block);

  for (uint at = blockIdx.x * kThreads + threadIdx.x; at < pixels; at += gridDim.x * kThreads) {
    atomicAdd(counts + LEVEL_OF(d_image[at]), 1);
  }

  if (threadIdx.x < LEVELS) atomicAdd(d_counts + threadIdx.x, counts[threadIdx.x]);
}

static void greyLevels(uint *d_counts, const void *d_image, uint pixels) {
  mustSucceed(cudaMemsetAsync(d_counts, 0, LEVELS * sizeof(uint)));
  countLevels<128><<<pixels / 2048 + 1, 128>>>(d_counts, (const uchar *)d_image, pixels);
  mustHaveLaunched("countLevels");
}

int main() {
  std::vector<uchar> image(PIXELS);
  uint wanted[LEVELS] = {0}, got[LEVELS];
  for (uint i = 0; i < PIXELS; ++i) {
    image[i] = (uchar)(i * i / 7 + i / 3);
    wanted[LEVEL_OF(image[i])]++;
  }

  uchar *d_image;
  uint *d_counts;
  mustSucceed(cudaMalloc((void **)&d_image, PIXELS));
  mustSucceed(cudaMalloc((void **)&d_counts, sizeof(got)));
  mustSucceed(cudaMemcpy(d_image, image.data(), PIXELS, cudaMemcpyHostToDevice));

  greyLevels(d_counts, d_image, PIXELS);
  mustSucceed(cudaMemcpy(got, d_counts, sizeof(got), cudaMemcpyDeviceToHost));

  int mistakes = 0;
  for (int level = 0; level < LEVELS; ++level) {
    printf("%u%c", got[level], level % 16 == 15 ? '\n' : ' ');
    mistakes += got[level] != wanted[level];
  }

  mustSucceed(cudaFree(d_image));
  mustSucceed(cudaFree(d_counts));
  return mistakes ? EXIT_FAILURE : EXIT_SUCCESS;
}
