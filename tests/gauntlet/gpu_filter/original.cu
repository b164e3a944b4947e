// A centred filter of 31 taps; the signal is zero beyond its ends.
__global__ void filter(float *y, const float *x, const float *taps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0;
    for (int j = 0; j < 31; j++) {
        int at = i + j - 15;
        if (at >= 0 && at < n) sum += taps[j] * x[at];
    }
    y[i] = sum;
}
