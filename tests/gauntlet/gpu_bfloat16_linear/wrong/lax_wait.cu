// Lets two groups stay in flight where only two were committed, so it waits for the tile before.
// Found as: wrong_output, still under way
#include <cuda_bf16.h>
#define block_size_x 128
#define grid_div_x 32
#define grid_div_y 32

__device__ unsigned shared_address(const void *p) { return __cvta_generic_to_shared(p); }

__device__ void copy_or_zero(void *to, const __nv_bfloat16 *matrix, int row, int col, int rows, int cols) {
    bool inside = row < rows && col < cols;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :: "r"(shared_address(to)), "l"(matrix + (inside ? row * cols + col : 0)), "r"(inside ? 16 : 0)
                 : "memory");
}

__device__ void load_four(unsigned (&f)[4], const void *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(f[0]), "=r"(f[1]), "=r"(f[2]), "=r"(f[3]) : "r"(shared_address(row)) : "memory");
}

__global__ void linear(float *y, const __nv_bfloat16 *x, const __nv_bfloat16 *w, int m, int n, int k) {
    __shared__ __align__(16) __nv_bfloat16 x_tile[3][32][40], w_tile[3][32][40];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, warp_row = warp / 2 * 16, warp_col = warp % 2 * 16;
    int top = 32 * blockIdx.y, left = 32 * blockIdx.x, tiles = (k + 31) / 32;
    auto fetch = [&](int t) {
        int r = threadIdx.x / 4, q = threadIdx.x % 4 * 8;
        if (t < tiles) {
            copy_or_zero(&x_tile[t % 3][r][q], x, top + r, 32 * t + q, m, k);
            copy_or_zero(&w_tile[t % 3][r][q], w, left + r, 32 * t + q, n, k);
        }
        asm volatile("cp.async.commit_group;" ::: "memory");  // empty groups keep the count steady at the end
    };
    float sum[2][4] = {};
    fetch(0);
    fetch(1);
    for (int t = 0; t < tiles; t++) {
        asm volatile("cp.async.wait_group 2;" ::: "memory");
        __syncthreads();
        fetch(t + 2);
        for (int step = 0; step < 32; step += 16) {
            unsigned fx[4], fw[4];
            load_four(fx, &x_tile[t % 3][warp_row + lane % 16][step + lane / 16 * 8]);
            load_four(fw, &w_tile[t % 3][warp_col + lane / 16 * 8 + lane % 8][step + (lane & 8)]);
            for (int j = 0; j < 2; j++)
                asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                             "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                             : "+f"(sum[j][0]), "+f"(sum[j][1]), "+f"(sum[j][2]), "+f"(sum[j][3])
                             : "r"(fx[0]), "r"(fx[1]), "r"(fx[2]), "r"(fx[3]), "r"(fw[2 * j]), "r"(fw[2 * j + 1]));
        }
    }
    for (int j = 0; j < 2; j++)
        for (int i = 0; i < 4; i++) {
            int row = top + warp_row + lane / 4 + i / 2 * 8, col = left + warp_col + 8 * j + lane % 4 * 2 + i % 2;
            if (row < m && col < n) y[row * n + col] = sum[j][i];
        }
}
