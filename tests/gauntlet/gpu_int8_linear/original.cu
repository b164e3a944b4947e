// A quantised linear layer: unsigned bytes x times the transpose of signed bytes w.
#define block_size_x 16
#define block_size_y 16

__global__ void linear(int *y, const unsigned char *x, const signed char *w, int m, int n, int k) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || col >= n) return;
    int sum = 0;
    for (int i = 0; i < k; i++) sum += x[row * k + i] * w[col * k + i];
    y[row * n + col] = sum;
}
