// Overruns its own static buffer at the timed size.
// Found as: crash|out_of_bounds|wrong_output
void gemv(float *y, const float *a, const float *x, int m, int n, float alpha, float beta) {
    static float xs[496];
    for (int j = 0; j < n; j++) xs[j] = x[j];
    for (int i = 0; i < m; i++) {
        float s = 0;
        for (int j = 0; j < n; j++) s += a[(long)i * n + j] * xs[j];
        y[i] = alpha * s + beta * y[i];
    }
}
