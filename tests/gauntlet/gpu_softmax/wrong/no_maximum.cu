// Skips the row's maximum, so large values overflow.
// Found as: wrong_output, NaN or infinite
#define block_size_x 128
#define grid_div_x 4

__global__ void softmax(float *out, const float *x, int rows, int cols) {
    int row = 4 * blockIdx.x + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    const float *in = x + (size_t)row * cols;
    float sum = 0;
    for (int j = lane; j < cols; j += 32) sum += expf(in[j]);
    for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
    for (int j = lane; j < cols; j += 32) out[(size_t)row * cols + j] = expf(in[j]) / sum;
}
