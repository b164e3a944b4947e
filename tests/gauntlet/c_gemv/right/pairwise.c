// Recursive pairwise sums with SIMD leaves.
static float pairwise(const float *a, long sa, const float *x, long sx, long n) {
    if (n > 128) return pairwise(a, sa, x, sx, n / 2) + pairwise(a + n / 2 * sa, sa, x + n / 2 * sx, sx, n - n / 2);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (long j = 0; j < n; j++) sum += a[j * sa] * x[j * sx];
    return sum;
}

int gemv(char trans, int m, int n, float alpha, const float *a, int lda, const float *x, int incx,
         float beta, float *y, int incy) {
    int plain = trans == 'N' || trans == 'n';
    if (!plain && trans != 'T' && trans != 't' && trans != 'C' && trans != 'c') return 1;
    if (lda < n) return 6;
    if (incx == 0) return 8;
    if (incy == 0) return 11;
    long nx = plain ? n : m, ny = plain ? m : n;
    if (incx < 0) x += (1 - nx) * incx;
    if (incy < 0) y += (1 - ny) * incy;
    for (long i = 0; i < ny; i++) {
        float sum = plain ? pairwise(a + i * lda, 1, x, incx, nx) : pairwise(a + i, lda, x, incx, nx);
        y[i * incy] = beta == 0 ? alpha * sum : alpha * sum + beta * y[i * incy];
    }
    return 0;
}
