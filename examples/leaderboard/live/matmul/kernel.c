// The suite's matmul. A tile of c stays in registers while a slice of k passes.
void matmul(float *restrict c, const float *restrict a, const float *restrict b, int n) {
    int rows = n - n % ROWS, cols = n - n % COLS;
    for (int first = 0; first < n; first += DEPTH) {
        int last = first + DEPTH < n ? first + DEPTH : n;
        for (int i = 0; i < rows; i += ROWS)
            for (int j = 0; j < cols; j += COLS) {
                float tile[ROWS][COLS] = {{0}};
                for (int k = first; k < last; k++)
                    for (int r = 0; r < ROWS; r++)
#pragma omp simd
                        for (int s = 0; s < COLS; s++) tile[r][s] += a[(i + r) * n + k] * b[k * n + j + s];
                for (int r = 0; r < ROWS; r++)
                    for (int s = 0; s < COLS; s++)
                        c[(i + r) * n + j + s] = tile[r][s] + (first ? c[(i + r) * n + j + s] : 0);
            }
    }
    for (int i = 0; i < n; i++)
        for (int j = i < rows ? cols : 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}
