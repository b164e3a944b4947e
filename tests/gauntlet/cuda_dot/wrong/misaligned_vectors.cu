// Puts the scalar part first, which misaligns every vector.
// Found as: crash, Misaligned
#ifndef block_size_x
#define block_size_x 256
#endif

#define grid_div_x (4 * block_size_x)

__device__ float warp_sum(float value) {
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}

__global__ void dot(float *total, const float *a, const float *b, int n) {
    int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x) + n % 4;
    float sum = 0.0f;
    if (i + 4 <= n) {
        float4 p = *reinterpret_cast<const float4 *>(a + i), q = *reinterpret_cast<const float4 *>(b + i);
        sum = p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
    }
    if (i == n % 4)
        for (int j = 0; j < i; j++) sum += a[j] * b[j];
    __shared__ float block_sum;
    if (threadIdx.x == 0) block_sum = 0.0f;
    __syncthreads();
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) atomicAdd(&block_sum, sum);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, block_sum);
}
