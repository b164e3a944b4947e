#ifndef BLOCKS
#define BLOCKS 32
#endif

__global__ void add_up(int *sums, const int *x, int n) {
    int own = 0;
    for (int i = blockIdx.x * 32 + threadIdx.x; i < n; i += gridDim.x * 32) own += x[i];
    for (int lanes = 16; lanes; lanes /= 2) own += __shfl_xor_sync(~0u, own, lanes);
    if (threadIdx.x == 0) sums[blockIdx.x] += own;
}

void sum(int *total, const int *x, int n) {
    static int *partials;  // a workspace may be kept
    if (!partials) cudaMalloc(&partials, BLOCKS * sizeof(int));
    cudaMemsetAsync(partials, 0, BLOCKS * sizeof(int));
    add_up<<<BLOCKS, 32>>>(partials, x, n);
    add_up<<<1, 32>>>(total, partials, BLOCKS);
}
