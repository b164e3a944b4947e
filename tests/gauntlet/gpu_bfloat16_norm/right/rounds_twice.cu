// Rounds to bfloat16 before the weight, as PyTorch does.
#include <cuda_bf16.h>
#define block_size_x 32
#define grid_div_x 1

__global__ void rms_norm(__nv_bfloat16 *out, const __nv_bfloat16 *x, const __nv_bfloat16 *weight, int rows, int cols) {
    size_t first = (size_t)blockIdx.x * cols;
    float sum = 0;
    for (int j = threadIdx.x; j < cols; j += 32) sum += float(x[first + j]) * float(x[first + j]);
    for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
    float scale = rsqrtf(sum / cols + 1e-5f);
    for (int j = threadIdx.x; j < cols; j += 32)
        out[first + j] = __hmul(__float2bfloat16(float(x[first + j]) * scale), weight[j]);
}
