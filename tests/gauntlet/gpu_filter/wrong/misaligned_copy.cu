// Starts its tile 15 floats early, so the source of each 16-byte copy is misaligned.
// Found as: crash, Misaligned
#define block_size_x 128
#define grid_div_x 512
#define HALO 15

__global__ void filter(float *y, const float *x, const float *taps, int n) {
    __shared__ __align__(16) float tile[544];
    int first = 512 * blockIdx.x;
    for (int q = 4 * threadIdx.x; q < 544; q += 512) {
        int at = first - HALO + q;
        unsigned to = __cvta_generic_to_shared(tile + q);
        if (at >= 0 && at + 4 <= n)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(to), "l"(x + at) : "memory");
        else
            for (int j = 0; j < 4; j++) tile[q + j] = at + j >= 0 && at + j < n ? x[at + j] : 0;
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    for (int i = threadIdx.x; i < 512 && first + i < n; i += 128) {
        float sum = 0;
        for (int j = 0; j < 31; j++) sum += taps[j] * tile[i + j + HALO - 15];
        y[first + i] = sum;
    }
}
