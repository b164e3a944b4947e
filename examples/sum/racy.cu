// Wrong: since Volta, a warp's threads need not run in step, so the last rounds need a barrier too.
#define block_size_x 256

__global__ void sum(int *total, const int *x, int n) {
    __shared__ int sums[block_size_x];
    int t = threadIdx.x, i = blockIdx.x * block_size_x + t;
    sums[t] = i < n ? x[i] : 0;
    for (int half = block_size_x / 2; half; half /= 2) {
        if (half >= 32) __syncthreads();
        if (t < half) sums[t] += sums[t + half];
    }
    if (t == 0) atomicAdd(total, sums[0]);
}
