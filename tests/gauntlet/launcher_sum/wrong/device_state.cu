// Sums into a variable that only its first call finds at zero.
// Found as: wrong_output
__device__ int running;

__global__ void gather(const int *x, int n) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) atomicAdd(&running, x[i]);
}

__global__ void publish(int *total) { *total += running; }

void sum(int *total, const int *x, int n) {
    gather<<<1, 64>>>(x, n);
    publish<<<1, 1>>>(total);
}
