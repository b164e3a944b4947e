// wmma on zero-padded shared tiles, with B stored column-major; the result leaves through shared memory too.
#include <cuda_fp16.h>
#include <mma.h>
#define block_size_x 128
#define grid_div_x 32
#define grid_div_y 32
using namespace nvcuda::wmma;

__global__ void matmul(float *c, const half *a, const half *b, int m, int n, int k) {
    __shared__ __align__(32) half a_tile[32][48], b_tile[32][48];
    __shared__ __align__(32) float c_tile[32][40];
    int warp = threadIdx.x / 32, warp_row = warp / 2 * 16, warp_col = warp % 2 * 16;
    int top = 32 * blockIdx.y, left = 32 * blockIdx.x, q = threadIdx.x % 32;
    half zero = __float2half(0);
    fragment<matrix_a, 16, 16, 16, half, row_major> fa;
    fragment<matrix_b, 16, 16, 16, half, col_major> fb;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0.0f);
    for (int k0 = 0; k0 < k; k0 += 32) {
        for (int r = warp; r < 32; r += 4) {
            a_tile[r][q] = top + r < m && k0 + q < k ? a[(top + r) * k + k0 + q] : zero;
            b_tile[q][r] = k0 + r < k && left + q < n ? b[(k0 + r) * n + left + q] : zero;
        }
        __syncthreads();
        for (int step = 0; step < 32; step += 16) {
            load_matrix_sync(fa, &a_tile[warp_row][step], 48);
            load_matrix_sync(fb, &b_tile[warp_col][step], 48);
            mma_sync(sum, fa, fb, sum);
        }
        __syncthreads();
    }
    store_matrix_sync(&c_tile[warp_row][warp_col], sum, 40, mem_row_major);
    __syncthreads();
    for (int r = warp; r < 32; r += 4)
        if (top + r < m && left + q < n) c[(top + r) * n + left + q] = c_tile[r][q];
}
