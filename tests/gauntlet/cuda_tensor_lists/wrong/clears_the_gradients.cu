// Also zeroes the gradients, which are inputs.
// Found as: input_changed, t.gradients[0][0]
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
    for (int i = threadIdx.x; i < t.sizes[k]; i += blockDim.x)
        t.weights[k][i] -= rate * (t.gradients[k][i] + (t.decay ? t.decay[k] * t.weights[k][i] : 0));
    if (threadIdx.x == 0) const_cast<float *>(t.gradients[k])[0] = 0;
}
