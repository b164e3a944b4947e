// Transposes a row-major matrix.
#ifndef block_size_x
#define block_size_x 16
#endif
#ifndef block_size_y
#define block_size_y 16
#endif

__kernel void transpose(__global float *out, __global const float *in, int rows, int cols) {
    int col = get_global_id(0), row = get_global_id(1);
    if (row < rows && col < cols) out[col * rows + row] = in[row * cols + col];
}
