// Two stages of cp.async, each with an mbarrier that the copies arrive on and that is waited for by parity.
#define block_size_x 128
#define grid_div_x 1024

__device__ unsigned shared_address(const void *p) { return __cvta_generic_to_shared(p); }

__device__ void wait_for(unsigned long long *barrier, int parity) {
    unsigned done;
    do {
        asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"(shared_address(barrier)), "r"(parity) : "memory");
    } while (!done);
}

__global__ void filter(float *y, const float *x, const float *taps, int n) {
    __shared__ float tile[2][158];
    __shared__ unsigned long long full[2];
    int first = 1024 * blockIdx.x, tiles = min(8, (n - first + 127) / 128);
    if (threadIdx.x < 2)
        asm volatile("mbarrier.init.shared.b64 [%0], 128;" :: "r"(shared_address(full + threadIdx.x)) : "memory");
    __syncthreads();
    auto fetch = [&](int t) {
        for (int q = threadIdx.x; q < 158; q += 128) {
            int at = first + 128 * t + q - 15, bytes = at >= 0 && at < n ? 4 : 0;
            asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;"
                         :: "r"(shared_address(&tile[t % 2][q])), "l"(bytes ? x + at : x), "r"(bytes) : "memory");
        }
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: "r"(shared_address(full + t % 2)) : "memory");
    };
    fetch(0);
    for (int t = 0; t < tiles; t++) {
        if (t + 1 < tiles) fetch(t + 1);
        wait_for(full + t % 2, t / 2 % 2);
        float sum = 0;
        for (int j = 0; j < 31; j++) sum += taps[j] * tile[t % 2][threadIdx.x + j];
        int i = first + 128 * t + threadIdx.x;
        if (i < n) y[i] = sum;
        __syncthreads();
    }
}
