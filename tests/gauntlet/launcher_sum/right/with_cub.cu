// CUB is only headers.
#include <cub/device/device_reduce.cuh>

__global__ void add(int *total, const int *part) { *total += *part; }

void sum(int *total, const int *x, int n) {
    int *part;
    void *scratch = nullptr;
    size_t bytes = 0;
    cudaMalloc(&part, sizeof(int));
    cub::DeviceReduce::Sum(scratch, bytes, x, part, n);
    cudaMalloc(&scratch, bytes);
    cub::DeviceReduce::Sum(scratch, bytes, x, part, n);
    add<<<1, 1>>>(total, part);
    cudaFree(scratch);
    cudaFree(part);
}
