// Lanes past the end leave, and the others still read from them.
// Found as: wrong_output, takes no part
#ifndef block_size_x
#define block_size_x 256
#endif

__device__ float warp_sum(float value) {
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}

__global__ void dot(float *total, const float *a, const float *b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = warp_sum(a[i] * b[i]);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
