// Four rows per work-item, but a grid for eight.
// Found as: wrong_output
#ifndef block_size_x
#define block_size_x 16
#endif
#ifndef block_size_y
#define block_size_y 16
#endif
#define grid_div_y (8 * block_size_y)

__kernel void matmul(__global float *c, __global const float *a, __global const float *b, int m, int n, int k) {
    int col = get_global_id(0), first = 4 * get_global_id(1);
    if (col >= n) return;
    for (int row = first; row < min(first + 4, m); row++) {
        float sum = 0;
        for (int i = k - 1; i >= 0; i--) sum += a[row * k + i] * b[i * n + col];
        c[row * n + col] = sum;
    }
}
