// The suite's reduction, with several running sums for each row.
static inline float row_sum(const float *row, int cols, float centre, int squared) {
    float part[LANES] = {0}, sum = 0;
    int j = 0;
    for (; j + LANES <= cols; j += LANES) {
        if (PREFETCH && !squared) __builtin_prefetch(row + j + PREFETCH);
#pragma omp simd simdlen(WIDTH)
        for (int lane = 0; lane < LANES; lane++) {
            float value = row[j + lane] - centre;
            part[lane] += squared ? value * value : value;
        }
    }
    for (; j < cols; j++) sum += squared ? (row[j] - centre) * (row[j] - centre) : row[j] - centre;
    for (int lane = 0; lane < LANES; lane++) sum += part[lane];
    return sum;
}

void reduction(float *mean, float *variance, const float *x, int rows, int cols) {
    for (int first = 0; first < rows; first += BAND) {
        int last = first + BAND < rows ? first + BAND : rows;
        for (int i = first; i < last; i++) mean[i] = row_sum(x + i * cols, cols, 0, 0) / cols;
        for (int i = first; i < last; i++) variance[i] = row_sum(x + i * cols, cols, mean[i], 1) / cols;
    }
}
