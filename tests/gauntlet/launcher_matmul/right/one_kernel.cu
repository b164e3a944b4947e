// A plain kernel in a launcher's place.
__global__ void matmul(float *c, const float *a, const float *b, int m, int n, int k) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= m * n) return;
    float sum = 0;
    for (int i = 0; i < k; i++) sum += a[at / n * k + i] * b[i * n + at % n];
    c[at] = sum;
}
