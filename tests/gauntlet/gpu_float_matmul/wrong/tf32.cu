// Rounds float32 inputs to tf32, with 10 bits of fraction, to reach the tensor cores.
// Found as: wrong_output, --precision tf32
#define block_size_x 32
#define grid_div_x 8
#define grid_div_y 16

__device__ unsigned load_tf32(const float *matrix, int row, int col, int rows, int cols) {
    unsigned bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(row < rows && col < cols ? matrix[row * cols + col] : 0.0f));
    return bits;
}

__global__ void matmul(float *c, const float *a, const float *b, int m, int n, int k) {
    int group = threadIdx.x / 4, member = threadIdx.x % 4, top = 16 * blockIdx.y, left = 8 * blockIdx.x;
    float sum[4] = {};
    for (int k0 = 0; k0 < k; k0 += 8) {
        unsigned fa[4], fb[2];
        for (int i = 0; i < 4; i++) fa[i] = load_tf32(a, top + group + i % 2 * 8, k0 + member + i / 2 * 4, m, k);
        for (int i = 0; i < 2; i++) fb[i] = load_tf32(b, k0 + member + 4 * i, left + group, k, n);
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                     "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                     : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                     : "r"(fa[0]), "r"(fa[1]), "r"(fa[2]), "r"(fa[3]), "r"(fb[0]), "r"(fb[1]));
    }
    for (int i = 0; i < 4; i++) {
        int row = top + group + i / 2 * 8, col = left + 2 * member + i % 2;
        if (row < m && col < n) c[row * n + col] = sum[i];
    }
}
