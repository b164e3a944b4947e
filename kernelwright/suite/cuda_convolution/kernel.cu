// A 7 by 7 filter. The image has a border of three pixels, so it is larger than the output.
#ifndef block_size_x
#define block_size_x 16
#endif
#ifndef block_size_y
#define block_size_y 16
#endif
#define TAPS 7

__constant__ float weights[TAPS * TAPS];

__global__ void convolution(float *out, const float *image, int rows, int cols) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    float sum = 0;
    for (int i = 0; i < TAPS; i++)
        for (int j = 0; j < TAPS; j++) sum += image[(row + i) * (cols + TAPS - 1) + col + j] * weights[i * TAPS + j];
    out[row * cols + col] = sum;
}
