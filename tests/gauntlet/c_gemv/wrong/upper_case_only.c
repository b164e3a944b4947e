// Knows only 'N' and 'T': refuses 'n', 't', 'C' and 'c'.
// Found as: wrong_output
#include <immintrin.h>
#include <stdlib.h>
static float dot(const float *a, const float *b, int n) {
    __m256 s = _mm256_setzero_ps(), t = s;
    int j = 0;
    for (; j + 16 <= n; j += 16) {
        s = _mm256_fmadd_ps(_mm256_loadu_ps(a + j), _mm256_loadu_ps(b + j), s);
        t = _mm256_fmadd_ps(_mm256_loadu_ps(a + j + 8), _mm256_loadu_ps(b + j + 8), t);
    }
    s = _mm256_add_ps(s, t);
    __m128 h = _mm_add_ps(_mm256_castps256_ps128(s), _mm256_extractf128_ps(s, 1));
    h = _mm_hadd_ps(h, h);
    float sum = _mm_cvtss_f32(_mm_hadd_ps(h, h));
    for (; j < n; j++) sum += a[j] * b[j];
    return sum;
}

int gemv(char trans, int m, int n, float alpha, const float *a, int lda, const float *x, int incx,
         float beta, float *y, int incy) {
    int plain = trans == 'N';
    if (!plain && trans != 'T') return 1;
    if (lda < n) return 6;
    if (incx == 0) return 8;
    if (incy == 0) return 11;
    long nx = plain ? n : m, ny = plain ? m : n;
    if (incx < 0) x += (1 - nx) * incx;
    if (incy < 0) y += (1 - ny) * incy;
    float *packed = calloc(nx + ny, sizeof *packed), *sums = packed + nx;
    for (long j = 0; j < nx; j++) packed[j] = x[j * incx];
    if (plain)
        for (long i = 0; i < m; i++) sums[i] = dot(a + i * lda, packed, n);
    else
        for (long j = 0; j < m; j++)
            for (long i = 0; i < n; i++) sums[i] += a[j * lda + i] * packed[j];
    for (long i = 0; i < ny; i++) {
        float sum = sums[i];
        y[i * incy] = beta == 0 ? alpha * sum : alpha * sum + beta * y[i * incy];
    }
    free(packed);
    return 0;
}
