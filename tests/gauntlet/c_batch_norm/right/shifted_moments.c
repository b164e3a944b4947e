// One pass of moments in double about the first sample; a thread per channel.
#include <math.h>
void batch_norm(float *y, float *running_mean, float *running_var, const float *x, const float *gamma, const float *beta,
                int batch, int channels, int area, float momentum, float eps, int training) {
    const long count = (long)batch * area;
#pragma omp parallel for
    for (int c = 0; c < channels; c++) {
        double mean = running_mean[c], var = running_var[c];
        if (training) {
            double pivot = x[(long)c * area], s = 0, q = 0;
            for (long b = 0; b < batch; b++) {
                const float *r = x + (b * channels + c) * area;
#pragma omp simd reduction(+ : s, q)
                for (int p = 0; p < area; p++) { double d = r[p] - pivot; s += d; q += d * d; }
            }
            mean = pivot + s / count;
            double m2 = fmax(q - s * s / count, 0);
            var = m2 / count;
            running_mean[c] = (1 - momentum) * (double)running_mean[c] + momentum * mean;
            if (count > 1) running_var[c] = (1 - momentum) * (double)running_var[c] + momentum * (m2 / (count - 1));
        }
        const double scale = gamma[c] / sqrt(var + eps), shift = beta[c];
        for (long b = 0; b < batch; b++) {
            const long base = (b * channels + c) * area;
            for (int p = 0; p < area; p++) y[base + p] = (x[base + p] - mean) * scale + shift;
        }
    }
}
