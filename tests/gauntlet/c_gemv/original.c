// BLAS sgemv, row-major: y = alpha op(A) x + beta y. Returns 0, or the number of the first bad argument.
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
        float sum = 0;
        for (long j = 0; j < nx; j++) sum += (plain ? a[i * lda + j] : a[j * lda + i]) * x[j * incx];
        y[i * incy] = beta == 0 ? alpha * sum : alpha * sum + beta * y[i * incy];
    }
    return 0;
}
