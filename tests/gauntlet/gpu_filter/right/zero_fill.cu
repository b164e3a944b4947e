// Copies 16 bytes at a time with cp.async, whose src-size of 0, 4, 8 or 12 fills the ends with zeros.
#define block_size_x 128
#define grid_div_x 512
#define HALO 16

__global__ void filter(float *y, const float *x, const float *taps, int n) {
    __shared__ __align__(16) float tile[544];
    int first = 512 * blockIdx.x;
    for (int q = 4 * threadIdx.x; q < 544; q += 512) {
        int at = first - HALO + q;
        unsigned to = __cvta_generic_to_shared(tile + q);
        int bytes = at < 0 ? 0 : 4 * max(0, min(4, n - at));
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                     :: "r"(to), "l"(bytes ? x + at : x), "r"(bytes) : "memory");
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    for (int i = threadIdx.x; i < 512 && first + i < n; i += 128) {
        float sum = 0;
        for (int j = 0; j < 31; j++) sum += taps[j] * tile[i + j + HALO - 15];
        y[first + i] = sum;
    }
}
