// Gives shfl.sync.up the clamp of .down, 31, so its predicate is never true and nothing is added.
// Found as: wrong_output
#define block_size_x 128
#define grid_div_x 4

// Makes a float's bits order as signed integers do. It is its own inverse.
__device__ int ordered(int bits) { return bits ^ (bits >> 31 & 0x7fffffff); }

__global__ void running_weights(float *out, const float *x, int rows, int cols) {
    int row = 4 * blockIdx.x + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;  // the whole warp
    float top = x[row * cols], carry = 0;
    for (int j = lane; j < cols; j += 32) top = fmaxf(top, x[row * cols + j]);
    int key = ordered(__float_as_int(top));
    asm volatile("redux.sync.max.s32 %0, %0, 0xffffffff;" : "+r"(key));
    top = __int_as_float(ordered(key));
    for (int first = 0; first < cols; first += 32) {
        int j = first + lane;
        float sum = 0;
        if (j < cols) asm("ex2.approx.f32 %0, %1;" : "=f"(sum) : "f"((x[row * cols + j] - top) * 1.44269504f));
        for (int distance = 1; distance < 32; distance *= 2)
            asm volatile("{ .reg .f32 other; .reg .pred p; shfl.sync.up.b32 other|p, %0, %1, 31, 0xffffffff;\n"
                         "  @p add.f32 %0, %0, other; }" : "+f"(sum) : "r"(distance));
        sum += carry;
        if (j < cols) out[row * cols + j] = sum;
        carry = __shfl_sync(0xffffffff, sum, 31);
    }
}
