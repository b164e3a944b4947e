// Split-K by atomics, into an output that it takes to be zero.
// Found as: wrong_output
__global__ void slices(float *c, const float *a, const float *b, int m, int n, int k) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= m * n) return;
    float sum = 0;
    for (int i = blockIdx.y; i < k; i += gridDim.y) sum += a[at / n * k + i] * b[i * n + at % n];
    atomicAdd(c + at, sum);
}

void matmul(float *c, const float *a, const float *b, int m, int n, int k) {
    slices<<<dim3((m * n + 63) / 64, 4), 64>>>(c, a, b, m, n, k);
}
