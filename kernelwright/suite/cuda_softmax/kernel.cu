// The softmax of each row.
#ifndef block_size_x
#define block_size_x 64
#endif

__global__ void softmax(float *out, const float *x, int rows, int cols) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    const float *in = x + (size_t)row * cols;
    float top = in[0], sum = 0;
    for (int j = 1; j < cols; j++) top = fmaxf(top, in[j]);
    for (int j = 0; j < cols; j++) sum += expf(in[j] - top);
    for (int j = 0; j < cols; j++) out[(size_t)row * cols + j] = expf(in[j] - top) / sum;
}
