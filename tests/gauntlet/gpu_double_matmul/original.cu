// Multiplies row-major double matrices of any size.
#define block_size_x 16
#define block_size_y 16

__global__ void matmul(double *c, const double *a, const double *b, int m, int n, int k) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || col >= n) return;
    double sum = 0;
    for (int i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + col];
    c[row * n + col] = sum;
}
