// Adds each byte's count to its bin.
#ifndef block_size_x
#define block_size_x 256
#endif

__global__ void histogram(unsigned *bins, const unsigned char *data, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[data[i]], 1u);
}
