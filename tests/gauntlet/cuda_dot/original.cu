// Adds the dot product to total: a tree per block, then one atomic.
#ifndef block_size_x
#define block_size_x 256
#endif

__global__ void dot(float *total, const float *a, const float *b, int n) {
    __shared__ float part[block_size_x];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    part[threadIdx.x] = i < n ? a[i] * b[i] : 0.0f;
    for (int step = block_size_x / 2; step > 0; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
    }
    if (threadIdx.x == 0) atomicAdd(total, part[0]);
}
