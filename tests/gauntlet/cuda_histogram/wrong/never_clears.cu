// Takes shared memory to start at zero.
// Found as: wrong_output, no thread had written
#ifndef block_size_x
#define block_size_x 256
#endif

__global__ void histogram(unsigned *bins, const unsigned char *x, int n) {
    __shared__ unsigned own[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&own[x[i] / 4], 1u);
    __syncthreads();
    if (threadIdx.x < 64) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}
