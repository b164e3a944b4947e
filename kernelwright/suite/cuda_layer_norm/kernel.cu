// Normalises each row to mean 0 and variance 1, and then scales and shifts each column.
#include <cuda_bf16.h>
#ifndef block_size_x
#define block_size_x 64
#endif

__global__ void layer_norm(__nv_bfloat16 *out, const __nv_bfloat16 *x, const float *gain, const float *bias, int rows,
                           int cols) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    const __nv_bfloat16 *in = x + (size_t)row * cols;
    float sum = 0, squares = 0;
    for (int j = 0; j < cols; j++) sum += float(in[j]);
    float mean = sum / cols;
    for (int j = 0; j < cols; j++) squares += (float(in[j]) - mean) * (float(in[j]) - mean);
    float scale = rsqrtf(squares / cols + 1e-5f);
    for (int j = 0; j < cols; j++)
        out[(size_t)row * cols + j] = __float2bfloat16((float(in[j]) - mean) * scale * gain[j] + bias[j]);
}
