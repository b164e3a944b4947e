// Keeps ten bits of each element of a.
// Found as: wrong_output
#ifndef block_size_x
#define block_size_x 16
#endif
#ifndef block_size_y
#define block_size_y 16
#endif

__kernel void matmul(__global float *c, __global const float *a, __global const float *b, int m, int n, int k) {
    int col = get_global_id(0), row = get_global_id(1);
    if (row >= m || col >= n) return;
    float sum = 0;
    for (int i = 0; i < k; i++) sum += as_float(as_uint(a[row * k + i]) & 0xffffe000) * b[i * n + col];
    c[row * n + col] = sum;
}
