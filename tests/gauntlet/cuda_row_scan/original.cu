// Inclusive prefix sums of rows of up to 128, a block to a row.
#ifndef block_size_x
#define block_size_x 128
#endif

#define grid_div_x 1

__global__ void row_scan(int *out, const int *x, int width) {
    if (threadIdx.x >= width) return;
    int sum = 0;
    for (int i = 0; i <= threadIdx.x; i++) sum += x[blockIdx.x * width + i];
    out[blockIdx.x * width + threadIdx.x] = sum;
}
