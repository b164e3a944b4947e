// mma.sync m16n8k16, fed by ldmatrix.x4 from a swizzled tile of A and ldmatrix.x2.trans from a padded tile of B.
#include <cuda_fp16.h>
#define block_size_x 128
#define grid_div_x 32
#define grid_div_y 32

struct Tiles { half a[32][64], b[64][40]; };

__device__ int swizzle(int row, int col) { return col ^ ((row & 7) << 3); }

__global__ void matmul(float *c, const half *a, const half *b, int m, int n, int k) {
    __shared__ __align__(128) Tiles tiles;
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, warp_row = warp / 2 * 16, warp_col = warp % 2 * 16;
    int top = 32 * blockIdx.y, left = 32 * blockIdx.x;
    unsigned a_base = __cvta_generic_to_shared(tiles.a), b_base = __cvta_generic_to_shared(tiles.b);
    half zero = __float2half(0);
    float sum[2][4] = {};
    for (int k0 = 0; k0 < k; k0 += 64) {
        for (int i = threadIdx.x; i < 2048; i += 128) {
            int r = i / 64, q = i % 64;
            tiles.a[r][swizzle(r, q)] = top + r < m && k0 + q < k ? a[(top + r) * k + k0 + q] : zero;
            r = i / 32, q = i % 32;
            tiles.b[r][q] = k0 + r < k && left + q < n ? b[(k0 + r) * n + left + q] : zero;
        }
        __syncthreads();
        for (int step = 0; step < 64; step += 16) {
            unsigned fa[4], fb[2];
            int r = warp_row + lane % 16;
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(fa[0]), "=r"(fa[1]), "=r"(fa[2]), "=r"(fa[3])
                         : "r"(a_base + 2 * (64 * r + swizzle(r, step + lane / 16 * 8))) : "memory");
            for (int j = 0; j < 2; j++) {
                // From sm_80 on, .x2 ignores the addresses of lanes 16 to 31.
                asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
                             : "=r"(fb[0]), "=r"(fb[1])
                             : "r"(b_base + 2 * (40 * (step + lane) + warp_col + 8 * j)) : "memory");
                asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                             "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                             : "+f"(sum[j][0]), "+f"(sum[j][1]), "+f"(sum[j][2]), "+f"(sum[j][3])
                             : "r"(fa[0]), "r"(fa[1]), "r"(fa[2]), "r"(fa[3]), "r"(fb[0]), "r"(fb[1]));
            }
        }
        __syncthreads();
    }
    for (int j = 0; j < 2; j++)
        for (int i = 0; i < 4; i++) {
            int row = top + warp_row + lane / 4 + i / 2 * 8, col = left + warp_col + 8 * j + lane % 4 * 2 + i % 2;
            if (row < m && col < n) c[row * n + col] = sum[j][i];
        }
}
