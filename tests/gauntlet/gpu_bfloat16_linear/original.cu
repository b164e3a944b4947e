// A linear layer: bfloat16 x times the transpose of bfloat16 w, summed in float.
#include <cuda_bf16.h>
#define block_size_x 16
#define block_size_y 16

__global__ void linear(float *y, const __nv_bfloat16 *x, const __nv_bfloat16 *w, int m, int n, int k) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || col >= n) return;
    float sum = 0;
    for (int i = 0; i < k; i++) sum += __bfloat162float(x[row * k + i]) * __bfloat162float(w[col * k + i]);
    y[row * n + col] = sum;
}
