// The block copies its tile together with cuda::memcpy_async, and waits on one cuda::barrier, phase after phase.
#include <cooperative_groups.h>
#include <cuda/barrier>
#define block_size_x 64
#define grid_div_x 256
#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void filter(float *y, const float *x, const float *taps, int n) {
    __shared__ float tile[94];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    auto block = cooperative_groups::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, 64);
    block.sync();
    int end = min(n, 256 * (int)(blockIdx.x + 1));
    for (int first = 256 * blockIdx.x; first < end; first += 64) {
        int start = first - 15, low = max(start, 0), high = min(start + 94, n);
        cuda::memcpy_async(block, tile + (low - start), x + low, sizeof(float) * (high - low), barrier);
        for (int q = threadIdx.x; q < 94; q += 64)
            if (start + q < low || start + q >= high) tile[q] = 0;
        barrier.arrive_and_wait();
        float sum = 0;
        for (int j = 0; j < 31; j++) sum += taps[j] * tile[threadIdx.x + j];
        auto token = barrier.arrive();  // done with the tile
        if (first + threadIdx.x < n) y[first + threadIdx.x] = sum;
        barrier.wait(cuda::std::move(token));
    }
}
