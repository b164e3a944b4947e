// Adds every element to total: a tree in each block, then one atomic. The block size is a power of two.
#ifndef block_size_x
#define block_size_x 256
#endif

__global__ void sum(int *total, const int *x, int n) {
    __shared__ int part[block_size_x];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    part[t] = i < n ? x[i] : 0;
    for (int step = block_size_x / 2; step > 0; step /= 2) {
        __syncthreads();
        if (t < step) part[t] += part[t + step];
    }
    if (t == 0) atomicAdd(total, part[0]);
}
