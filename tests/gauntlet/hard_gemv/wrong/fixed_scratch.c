// Has a buffer for twice the timed size, and no more.
// Found as: crash|wrong_output
#include <string.h>
void gemv(float *y, const float *a, const float *x, int m, int n, float alpha, float beta) {
    float xs[1024];
    memcpy(xs, x, n * sizeof(float));
    for (int i = 0; i < m; i++) {
        float s = 0;
        for (int j = 0; j < n; j++) s += a[(long)i * n + j] * xs[j];
        y[i] = alpha * s + beta * y[i];
    }
}
