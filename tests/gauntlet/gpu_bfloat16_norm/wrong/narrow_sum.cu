// Keeps the sum in bfloat16.
// Found as: wrong_output
#include <cuda_bf16.h>

__global__ void rms_norm(__nv_bfloat16 *out, const __nv_bfloat16 *x, const __nv_bfloat16 *weight, int rows, int cols) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    size_t first = (size_t)row * cols;
    __nv_bfloat16 sum = __float2bfloat16(0.0f);
    for (int j = 0; j < cols; j++) sum = __hfma(x[first + j], x[first + j], sum);
    float scale = rsqrtf(float(sum) / cols + 1e-5f);
    for (int j = 0; j < cols; j++) out[first + j] = __float2bfloat16(float(x[first + j]) * scale * float(weight[j]));
}
