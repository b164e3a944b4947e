// Takes every tensor to be as long as the first.
// Found as: out_of_bounds|wrong_output, t.weights[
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
    for (int i = threadIdx.x; i < t.sizes[0]; i += blockDim.x)
        t.weights[k][i] -= rate * (t.gradients[k][i] + (t.decay ? t.decay[k] * t.weights[k][i] : 0));
}
