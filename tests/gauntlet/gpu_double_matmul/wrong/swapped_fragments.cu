// Passes the registers of A and B in the wrong order, which transposes each 8 by 8 tile.
// Found as: wrong_output
#define block_size_x 32
#define block_size_y 2
#define grid_div_x 8
#define grid_div_y 16

__global__ void matmul(double *c, const double *a, const double *b, int m, int n, int k) {
    int group = threadIdx.x / 4, member = threadIdx.x % 4;
    int top = 16 * blockIdx.y + 8 * threadIdx.y, left = 8 * blockIdx.x, row = top + group;
    if (top >= m) return;  // the whole warp
    double even = 0, odd = 0;
    for (int k0 = 0; k0 < k; k0 += 4) {
        int i = k0 + member;
        double fa = row < m && i < k ? a[row * k + i] : 0;
        double fb = left + group < n && i < k ? b[i * n + left + group] : 0;
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                     : "+d"(even), "+d"(odd) : "d"(fb), "d"(fa));
    }
    int col = left + 2 * member;
    if (row < m && col < n) c[row * n + col] = even;
    if (row < m && col + 1 < n) c[row * n + col + 1] = odd;
}
