// Loads whole groups of 32 and masks them afterwards, so the last row reads past the array.
// Found as: out_of_bounds, reads past the end of 'x'
#define block_size_x 128
#define grid_div_x 4

__global__ void softmax(float *out, const float *x, int rows, int cols) {
    int row = 4 * blockIdx.x + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    const volatile float *in = x + (size_t)row * cols;
    float top = -INFINITY, sum = 0;
    for (int first = 0; first < cols; first += 32) {
        float value = in[first + lane];
        top = fmaxf(top, first + lane < cols ? value : -INFINITY);
    }
    for (int d = 16; d; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
    for (int j = lane; j < cols; j += 32) sum += expf(in[j] - top);
    for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
    for (int j = lane; j < cols; j += 32) out[(size_t)row * cols + j] = expf(in[j] - top) / sum;
}
