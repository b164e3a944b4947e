// Launches from a thread, which it waits for.
#include <thread>

constexpr int THREADS = 64, MAX_BLOCKS = 16;

__global__ void first_pass(int *partials, const int *x, int n) {
    __shared__ int sums[THREADS];
    int own = 0;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) own += x[i];
    sums[threadIdx.x] = own;
    for (int half = THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x) return;
    partials[blockIdx.x] = sums[0];
}

__global__ void second_pass(int *total, const int *partials, int count) {
    for (int i = 0; i < count; i++) *total += partials[i];
}

void sum(int *total, const int *x, int n) {
    int blocks = min(MAX_BLOCKS, n / THREADS + 1);
    int *partials;
    cudaMalloc(&partials, MAX_BLOCKS * sizeof(int));
    std::thread([=] { first_pass<<<blocks, THREADS>>>(partials, x, n); }).join();
    second_pass<<<1, 1>>>(total, partials, blocks);
    cudaFree(partials);
}
