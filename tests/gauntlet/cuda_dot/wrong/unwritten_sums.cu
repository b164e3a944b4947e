// Reads 32 sums, however many warps there are.
// Found as: wrong_output, no thread had written
#ifndef block_size_x
#define block_size_x 256
#endif

__device__ float warp_sum(float value) {
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}

__global__ void dot(float *total, const float *a, const float *b, int n) {
    __shared__ float part[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = warp_sum(i < n ? a[i] * b[i] : 0.0f);
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    sum = warp_sum(part[threadIdx.x]);
    if (threadIdx.x == 0) atomicAdd(total, sum);
}
