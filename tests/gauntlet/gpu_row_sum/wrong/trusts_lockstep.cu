// Reduces through shared memory with no __syncwarp, which a device usually forgives.
// Found as: wrong_output, the shared 'part'
#define block_size_x 32
#define grid_div_x 1

__global__ void row_sum(float *out, const float *x, int rows, int cols) {
    __shared__ volatile float part[64];
    float sum = 0;
    for (int j = threadIdx.x; j < cols; j += 32) sum += x[(size_t)blockIdx.x * cols + j];
    part[threadIdx.x] = sum;
    part[threadIdx.x + 32] = 0;
    for (int d = 16; d; d /= 2) part[threadIdx.x] += part[threadIdx.x + d];
    if (threadIdx.x == 0) out[blockIdx.x] = part[0];
}
