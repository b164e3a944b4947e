#ifndef block_size_x
#define block_size_x 128
#endif
#define grid_div_x (4 * block_size_x)   // four elements a thread

__constant__ float gain;

__global__ void scale(float *out, const float *x, int n) {
    for (int k = 0; k < 4; k++) {
        int i = (4 * blockIdx.x + k) * block_size_x + threadIdx.x;
        if (i < n) out[i] = gain * x[i];
    }
}
