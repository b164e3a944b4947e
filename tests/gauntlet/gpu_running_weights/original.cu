// For sampling from logits: the running sum of exp(x - the row's maximum) along each row.
#define block_size_x 32

__global__ void running_weights(float *out, const float *x, int rows, int cols) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float top = x[row * cols], sum = 0;
    for (int j = 1; j < cols; j++) top = fmaxf(top, x[row * cols + j]);
    for (int j = 0; j < cols; j++) out[row * cols + j] = sum += expf(x[row * cols + j] - top);
}
