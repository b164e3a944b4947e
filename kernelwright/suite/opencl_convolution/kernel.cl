// A 7 by 7 filter. The image has a border of three pixels, so it is larger than the output.
#ifndef block_size_x
#define block_size_x 16
#endif
#ifndef block_size_y
#define block_size_y 16
#endif
#define TAPS 7

__kernel void convolution(__global float *out, __global const float *image, __constant float *weights, int rows,
                          int cols) {
    int col = get_global_id(0), row = get_global_id(1);
    if (row >= rows || col >= cols) return;
    float sum = 0;
    for (int i = 0; i < TAPS; i++)
        for (int j = 0; j < TAPS; j++) sum += image[(row + i) * (cols + TAPS - 1) + col + j] * weights[i * TAPS + j];
    out[row * cols + col] = sum;
}
