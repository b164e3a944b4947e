// Nulls each pointer when its tensor is done.
// Found as: input_changed, t.weights[0] is now null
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
    __syncthreads();
    if (threadIdx.x == 0) t.weights[k] = nullptr;
}
