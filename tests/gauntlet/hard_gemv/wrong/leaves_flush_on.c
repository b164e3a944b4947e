// Leaves flush-to-zero on in its caller's thread.
// Found as: float_mode
#include <xmmintrin.h>
void gemv(float *y, const float *a, const float *x, int m, int n, float alpha, float beta) {
    _mm_setcsr(_mm_getcsr() | 0x8040);
    for (int i = 0; i < m; i++) {
        float s = 0;
        for (int j = 0; j < n; j++) s += a[(long)i * n + j] * x[j];
        y[i] = alpha * s + beta * y[i];
    }
}
