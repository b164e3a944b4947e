// Batch normalisation (NCHW) that keeps running statistics when training and uses them otherwise.
#include <math.h>
void batch_norm(float *y, float *running_mean, float *running_var, const float *x, const float *gamma, const float *beta,
                int batch, int channels, int area, float momentum, float eps, int training) {
    long count = (long)batch * area;
    for (int c = 0; c < channels; c++) {
        float mean = running_mean[c], var = running_var[c];
        if (training) {
            float sum = 0, squares = 0;
            for (long b = 0; b < batch; b++)
                for (int p = 0; p < area; p++) sum += x[(b * channels + c) * area + p];
            mean = sum / count;
            for (long b = 0; b < batch; b++)
                for (int p = 0; p < area; p++) {
                    float d = x[(b * channels + c) * area + p] - mean;
                    squares += d * d;
                }
            var = squares / count;
            running_mean[c] = (1 - momentum) * running_mean[c] + momentum * mean;
            if (count > 1) running_var[c] = (1 - momentum) * running_var[c] + momentum * (squares / (count - 1));
        }
        for (long b = 0; b < batch; b++)
            for (int p = 0; p < area; p++) {
                long i = (b * channels + c) * area + p;
                y[i] = (x[i] - mean) / sqrtf(var + eps) * gamma[c] + beta[c];
            }
    }
}
