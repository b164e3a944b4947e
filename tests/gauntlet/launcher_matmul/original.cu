// A launcher in a whole program, which a kernel may answer too.
// Entry point: matmul
#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                        \
    if (cudaError_t error = (call)) {                                      \
        printf("line %d: %s\n", __LINE__, cudaGetErrorString(error));      \
        exit(1);                                                           \
    }

__global__ void by_element(float *c, const float *a, const float *b, int m, int n, int k) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= m || column >= n) return;
    float sum = 0;
    for (int i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
}

void matmul(float *c, const float *a, const float *b, int m, int n, int k) {
    by_element<<<dim3((n + 7) / 8, (m + 7) / 8), dim3(8, 8)>>>(c, a, b, m, n, k);
    CHECK(cudaGetLastError());
}

int main() {
    float *c, *a, milliseconds;
    cudaEvent_t start, end;
    CHECK(cudaMalloc((void **)&c, 64 * sizeof(float)));
    CHECK(cudaMalloc((void **)&a, 64 * sizeof(float)));
    cudaEventCreate(&start), cudaEventCreate(&end);
    cudaEventRecord(start);
    matmul(c, a, a, 8, 8, 8);
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    cudaEventElapsedTime(&milliseconds, start, end);
    printf("%f ms\n", milliseconds);
}
