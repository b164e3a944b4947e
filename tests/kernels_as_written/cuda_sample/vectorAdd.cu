#include <cuda_runtime.h>
#include <stdio.h>

#define CHECK(call) do { if ((call) != cudaSuccess) return 1; } while (0)

__global__ void vectorAdd(const float *A, const float *B, float *C, int numElements) {
    int i = blockDim.x * blockIdx.x + threadIdx.x;
    if (i < numElements) C[i] = A[i] + B[i] + 0.0f;
}

int main(void) {
    float *d_A = NULL;
    CHECK(cudaMalloc((void **)&d_A, 4096));
    vectorAdd<<<4, 256>>>(d_A, d_A, d_A, 1024);
    printf("%s\n", cudaGetErrorString(cudaGetLastError()));
    return 0;
}
