// Counts bytes in 64 bins.
#ifndef block_size_x
#define block_size_x 256
#endif

__global__ void histogram(unsigned *bins, const unsigned char *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[x[i] / 4], 1u);
}
