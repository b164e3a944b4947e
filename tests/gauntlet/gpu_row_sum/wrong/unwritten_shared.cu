// Adds into shared memory that it never cleared.
// Found as: wrong_output, no thread had written
#define block_size_x 128
#define grid_div_x 1

__global__ void row_sum(float *out, const float *x, int rows, int cols) {
    __shared__ float total;
    float sum = 0;
    for (int j = threadIdx.x; j < cols; j += 128) sum += x[(size_t)blockIdx.x * cols + j];
    atomicAdd(&total, sum);
    __syncthreads();
    if (threadIdx.x == 0) {
        out[blockIdx.x] = total;
        total = 0;
    }
}
