// Waits for its own copies, then reads those of other threads with no barrier.
// Found as: wrong_output, The likely cause
#include <cuda/pipeline>
#define block_size_x 16
#define block_size_y 16

__global__ void matmul(float *c, const float *a, const float *b, int m, int n, int k) {
    __shared__ float a_tile[2][16][16], b_tile[2][16][16];
    int x = threadIdx.x, y = threadIdx.y, col = 16 * blockIdx.x + x, row = 16 * blockIdx.y + y, tiles = (k + 15) / 16;
    auto pipe = cuda::make_pipeline();
    auto fetch = [&](int t) {
        float *to_a = &a_tile[t % 2][y][x], *to_b = &b_tile[t % 2][y][x];
        cuda::aligned_size_t<4> size(sizeof(float));
        pipe.producer_acquire();
        if (row < m && 16 * t + x < k) cuda::memcpy_async(to_a, a + row * k + 16 * t + x, size, pipe);
        else *to_a = 0;
        if (col < n && 16 * t + y < k) cuda::memcpy_async(to_b, b + (16 * t + y) * n + col, size, pipe);
        else *to_b = 0;
        pipe.producer_commit();
    };
    float sum = 0;
    fetch(0);
    for (int t = 0; t < tiles; t++) {
        if (t + 1 < tiles) fetch(t + 1);
        pipe.consumer_wait();
        for (int i = 0; i < 16; i++) sum += a_tile[t % 2][y][i] * b_tile[t % 2][i][x];
        pipe.consumer_release();
        __syncthreads();
    }
    if (row < m && col < n) c[row * n + col] = sum;
}
