// The producer waits for a buffer to be drained before it was ever filled, so all warps hang.
// Found as: divergent_barrier, waits for ever
#define block_size_x 96
#define grid_div_x 512

enum { FULL = 1, EMPTY = 3 };  // one barrier of each kind for each buffer

__device__ void signal_to(int barrier) {
    __syncwarp();
    asm volatile("bar.arrive %0, 96;" :: "r"(barrier) : "memory");
}

__device__ void wait_for(int barrier) {
    __syncwarp();
    asm volatile("bar.sync %0, 96;" :: "r"(barrier) : "memory");
}

__global__ void filter(float *y, const float *x, const float *taps, int n) {
    __shared__ float tile[2][94];
    int first = 512 * blockIdx.x, tiles = min(8, (n - first + 63) / 64);
    if (threadIdx.x < 32) {
        for (int t = 0; t < tiles; t++) {
            wait_for(EMPTY + t % 2);
            for (int q = threadIdx.x; q < 94; q += 32) {
                int at = first + 64 * t + q - 15;
                tile[t % 2][q] = at >= 0 && at < n ? x[at] : 0;
            }
            signal_to(FULL + t % 2);
        }
    } else {
        for (int t = 0; t < tiles; t++) {
            wait_for(FULL + t % 2);
            int q = threadIdx.x - 32, i = first + 64 * t + q;
            float sum = 0;
            for (int j = 0; j < 31; j++) sum += taps[j] * tile[t % 2][q + j];
            if (t + 2 < tiles) signal_to(EMPTY + t % 2);
            if (i < n) y[i] = sum;
        }
    }
    __syncthreads();
}
