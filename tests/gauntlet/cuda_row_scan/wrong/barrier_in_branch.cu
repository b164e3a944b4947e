// Only the threads that add reach the second barrier.
// Found as: divergent_barrier
#ifndef block_size_x
#define block_size_x 128
#endif

#define grid_div_x 1

__global__ void row_scan(int *out, const int *x, int width) {
    __shared__ int sums[block_size_x];
    int t = threadIdx.x;
    if (t >= width) return;
    sums[t] = x[blockIdx.x * width + t];
    for (int step = 1; step < width; step *= 2) {
        __syncthreads();
        if (t >= step) {
            int earlier = sums[t - step];
            __syncthreads();
            sums[t] += earlier;
        }
    }
    out[blockIdx.x * width + t] = sums[t];
}
