// Loads the pointers once, and fuses the update.
#ifndef block_size_x
#define block_size_x 64
#endif
struct Tensors {
    float **weights;
    const float *const *gradients;
    const int *sizes;
    const float *decay;
};

// One block for each tensor.
__global__ void step(Tensors t, float rate, int count) {
    int k = blockIdx.x;
    if (k >= count) return;
    float *w = t.weights[k], decay = t.decay ? t.decay[k] : 0;
    const float *g = t.gradients[k];
    for (int i = threadIdx.x, size = t.sizes[k]; i < size; i += blockDim.x) w[i] = fmaf(-rate, g[i] + decay * w[i], w[i]);
}
