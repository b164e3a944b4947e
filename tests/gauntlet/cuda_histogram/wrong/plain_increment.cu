// Counts in shared memory without atomics.
// Found as: wrong_output, the shared 'own'
#ifndef block_size_x
#define block_size_x 256
#endif

__global__ void histogram(unsigned *bins, const unsigned char *x, int n) {
    __shared__ unsigned own[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x < 64) own[threadIdx.x] = 0;
    __syncthreads();
    if (i < n) own[x[i] / 4]++;
    __syncthreads();
    if (threadIdx.x < 64) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}
