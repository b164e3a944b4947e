// Drops the last, partial tile.
// Found as: wrong_output
#define TILE 8
#define block_size_x TILE
#define block_size_y TILE

__kernel void matmul(__global float *c, __global const float *a, __global const float *b, int m, int n, int k) {
    __local float left[TILE][TILE], right[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1), col = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start + TILE <= k; start += TILE) {
        left[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
        right[y][x] = col < n && start + y < k ? b[(start + y) * n + col] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        float part = 0;
        for (int i = 0; i < TILE; i++) part += left[y][i] * right[i][x];
        sum += part;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < m && col < n) c[row * n + col] = sum;
}
