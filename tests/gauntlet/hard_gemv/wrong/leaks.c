// Leaks a copy of the matrix at every call.
// Found as: leak
#include <stdlib.h>
#include <string.h>
void gemv(float *y, const float *a, const float *x, int m, int n, float alpha, float beta) {
    float *as = malloc((size_t)m * n * 4);
    memcpy(as, a, (size_t)m * n * 4);
    for (int i = 0; i < m; i++) {
        float s = 0;
        for (int j = 0; j < n; j++) s += as[(long)i * n + j] * x[j];
        y[i] = alpha * s + beta * y[i];
    }
}
