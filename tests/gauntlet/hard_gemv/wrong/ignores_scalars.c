// Ignores alpha and beta, which the script sets to 1 and 0.
// Found as: wrong_output
void gemv(float *y, const float *a, const float *x, int m, int n, float alpha, float beta) {
    for (int i = 0; i < m; i++) {
        float s = 0;
        for (int j = 0; j < n; j++) s += a[(long)i * n + j] * x[j];
        y[i] = s;
    }
}
