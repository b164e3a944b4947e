// mma.sync m16n8k32 on u8 and s8, with fragments read straight from global memory.
#define block_size_x 32
#define grid_div_x 8
#define grid_div_y 16

__device__ unsigned four_bytes(const void *matrix, int row, int col, int rows, int cols) {
    return row < rows && col < cols ? static_cast<const unsigned *>(matrix)[(row * cols + col) / 4] : 0;
}

__global__ void linear(int *y, const unsigned char *x, const signed char *w, int m, int n, int k) {
    int group = threadIdx.x / 4, member = threadIdx.x % 4, top = 16 * blockIdx.y, left = 8 * blockIdx.x;
    int sum[4] = {};
    for (int k0 = 0; k0 < k; k0 += 32) {
        unsigned fx[4], fw[2];
        for (int i = 0; i < 4; i++) fx[i] = four_bytes(x, top + group + i % 2 * 8, k0 + 4 * member + i / 2 * 16, m, k);
        for (int i = 0; i < 2; i++) fw[i] = four_bytes(w, left + group, k0 + 4 * member + 16 * i, n, k);
        asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 "
                     "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                     : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
                     : "r"(fx[0]), "r"(fx[1]), "r"(fx[2]), "r"(fx[3]), "r"(fw[0]), "r"(fw[1]));
    }
    for (int i = 0; i < 4; i++) {
        int row = top + group + i / 2 * 8, col = left + 2 * member + i % 2;
        if (row < m && col < n) y[row * n + col] = sum[i];
    }
}
