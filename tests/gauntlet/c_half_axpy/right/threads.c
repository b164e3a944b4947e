// Splits long vectors among threads.
void half_axpy(_Float16 *y, const _Float16 *x, float a, int n) {
#pragma omp parallel for simd schedule(static) if (parallel : n > 50000)
    for (int i = 0; i < n; i++) y[i] = (_Float16)(a * (float)x[i] + (float)y[i]);
}
