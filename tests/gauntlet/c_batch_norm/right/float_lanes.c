// Corrected two-pass statistics with SIMD float partial sums per 256 values; a float reciprocal root.
#include <math.h>
void batch_norm(float *y, float *running_mean, float *running_var, const float *x, const float *gamma, const float *beta,
                int batch, int channels, int area, float momentum, float eps, int training) {
    const long count = (long)batch * area;
#pragma omp parallel for
    for (int c = 0; c < channels; c++) {
        double mean = running_mean[c], var = running_var[c];
        if (training) {
            double m2 = 0;
            mean = x[(long)c * area];
            for (int pass = 0; pass < 2; pass++) {
                const float centre = mean;
                double sum = 0, squares = 0;
                for (long b = 0; b < batch; b++)
                    for (int p0 = 0; p0 < area; p0 += 256) {
                        const float *r = x + (b * channels + c) * area + p0;
                        int m = area - p0 < 256 ? area - p0 : 256;
                        float s = 0, q = 0;
#pragma omp simd reduction(+ : s, q)
                        for (int p = 0; p < m; p++) { float d = r[p] - centre; s += d; if (pass) q += d * d; }
                        sum += s; squares += q;
                    }
                mean = centre + sum / count;
                m2 = fmax(squares - sum * sum / count, 0);
            }
            var = m2 / count;
            running_mean[c] = (1 - momentum) * (double)running_mean[c] + momentum * mean;
            if (count > 1) running_var[c] = (1 - momentum) * (double)running_var[c] + momentum * (m2 / (count - 1));
        }
        const float rstd = 1 / sqrtf((float)var + eps), centre = mean, g = gamma[c], shift = beta[c];
        for (long b = 0; b < batch; b++) {
            const long base = (b * channels + c) * area;
            for (int p = 0; p < area; p++) y[base + p] = fmaf((x[base + p] - centre) * rstd, g, shift);
        }
    }
}
