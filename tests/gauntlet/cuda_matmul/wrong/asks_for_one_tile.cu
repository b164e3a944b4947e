// Uses two tiles of dynamic shared memory, but asks for one.
// Found as: out_of_bounds, the dynamic shared memory
#ifndef block_size_x
#define block_size_x 16
#endif
#ifndef block_size_y
#define block_size_y 16
#endif

#define TILE block_size_x
#define shared_memory_bytes (TILE * TILE * sizeof(float))

__global__ void matmul(float *c, const float *a, const float *b, int m, int n, int k) {
    extern __shared__ float left[][TILE];
    float(*right)[TILE] = left + TILE;
    int x = threadIdx.x, y = threadIdx.y, col = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0.0f;
    for (int start = 0; start < k; start += TILE) {
        left[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0.0f;
        right[y][x] = col < n && start + y < k ? b[(start + y) * n + col] : 0.0f;
        __syncthreads();
        for (int i = 0; i < TILE; i++) sum += left[y][i] * right[i][x];
        __syncthreads();
    }
    if (row < m && col < n) c[row * n + col] = sum;
}
