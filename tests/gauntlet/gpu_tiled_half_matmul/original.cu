// Multiplies row-major half matrices of any size, summing in float.
#include <cuda_fp16.h>
#define block_size_x 16
#define block_size_y 16

__global__ void matmul(float *c, const half *a, const half *b, int m, int n, int k) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || col >= n) return;
    float sum = 0;
    for (int i = 0; i < k; i++) sum += __half2float(a[row * k + i]) * __half2float(b[i * n + col]);
    c[row * n + col] = sum;
}
