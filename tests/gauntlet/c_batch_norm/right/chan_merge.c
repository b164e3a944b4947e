// Two passes over blocks that fit the cache, merged by Chan's formula.
#include <math.h>
void batch_norm(float *y, float *running_mean, float *running_var, const float *x, const float *gamma, const float *beta,
                int batch, int channels, int area, float momentum, float eps, int training) {
    const long count = (long)batch * area;
#pragma omp parallel for
    for (int c = 0; c < channels; c++) {
        double mean = running_mean[c], var = running_var[c];
        if (training) {
            double seen = 0, m2 = 0;
            mean = 0;
            for (long b = 0; b < batch; b++)
                for (int p0 = 0; p0 < area; p0 += 1024) {
                    const float *r = x + (b * channels + c) * area + p0;
                    int m = area - p0 < 1024 ? area - p0 : 1024;
                    double s = 0, q = 0;
                    for (int p = 0; p < m; p++) s += r[p];
                    s /= m;
                    for (int p = 0; p < m; p++) q += (r[p] - s) * (r[p] - s);
                    double delta = s - mean, share = m / (seen + m);
                    mean += delta * share;
                    m2 += q + delta * delta * seen * share;
                    seen += m;
                }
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
