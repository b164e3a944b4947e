// Sums in half precision.
// Found as: wrong_output
#include <cuda_fp16.h>
#define block_size_x 16
#define block_size_y 16

__global__ void matmul(float *c, const half *a, const half *b, int m, int n, int k) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || col >= n) return;
    half sum = __float2half(0.0f);
    for (int i = 0; i < k; i++) sum = __hfma(a[row * k + i], b[i * n + col], sum);
    c[row * n + col] = __half2float(sum);
}
