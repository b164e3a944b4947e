// Waits for its own warp, and reads the others' totals.
// Found as: wrong_output, the shared 'totals'
#ifndef block_size_x
#define block_size_x 128
#endif

#define grid_div_x 1

__global__ void row_scan(int *out, const int *x, int width) {
    __shared__ int totals[block_size_x / 32];
    int t = threadIdx.x, lane = t % 32, sum = t < width ? x[blockIdx.x * width + t] : 0;
    for (int step = 1; step < 32; step *= 2) {
        int earlier = __shfl_up_sync(0xffffffff, sum, step);
        if (lane >= step) sum += earlier;
    }
    if (lane == 31) totals[t / 32] = sum;
    __syncwarp();
    for (int warp = 0; warp < t / 32; warp++) sum += totals[warp];
    if (t < width) out[blockIdx.x * width + t] = sum;
}
