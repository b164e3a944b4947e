// Threads take panels of eight outputs, with one accumulator each.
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
    long across = plain ? lda : 1, along = plain ? 1 : lda;
#pragma omp parallel for schedule(static) if (nx * ny > 20000)
    for (long first = 0; first < ny; first += 8) {
        int count = ny - first < 8 ? ny - first : 8;
        float sums[8] = {0};
        for (long j = 0; j < nx; j++)
            for (int k = 0; k < count; k++) sums[k] += a[(first + k) * across + j * along] * x[j * incx];
        for (long i = first; i < first + count; i++) {
            float sum = sums[i - first];
            y[i * incy] = beta == 0 ? alpha * sum : alpha * sum + beta * y[i * incy];
        }
    }
    return 0;
}
