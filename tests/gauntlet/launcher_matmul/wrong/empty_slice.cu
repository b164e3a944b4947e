// A slice of a short k that has no terms is never written.
// Found as: wrong_output|unwritten_scratch
constexpr int SPLITS = 4;

__global__ void slices(float *parts, const float *a, const float *b, int m, int n, int k) {
    int at = blockIdx.x * blockDim.x + threadIdx.x, share = (k + SPLITS - 1) / SPLITS;
    if (at >= m * n || blockIdx.y * share >= k) return;
    float sum = 0;
    for (int i = blockIdx.y * share; i < min(k, (blockIdx.y + 1) * share); i++)
        sum += a[at / n * k + i] * b[i * n + at % n];
    parts[blockIdx.y * m * n + at] = sum;
}

__global__ void add_slices(float *c, const float *parts, int size) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= size) return;
    float sum = 0;
    for (int split = 0; split < SPLITS; split++) sum += parts[split * size + at];
    c[at] = sum;
}

void matmul(float *c, const float *a, const float *b, int m, int n, int k) {
    int blocks = (m * n + 63) / 64;
    float *parts;
    cudaMallocAsync(&parts, SPLITS * m * n * sizeof(float), 0);
    slices<<<dim3(blocks, SPLITS), 64>>>(parts, a, b, m, n, k);
    add_slices<<<blocks, 64>>>(c, parts, m * n);
    cudaFreeAsync(parts, 0);
}
