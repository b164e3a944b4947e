// y = A x, for a sparse matrix in compressed rows.
void spmv(float *y, const int *row_start, const int *column, const float *value, const float *x, int rows) {
    for (int i = 0; i < rows; i++) {
        float sum = 0;
        for (int at = row_start[i]; at < row_start[i + 1]; at++) sum += value[at] * x[column[at]];
        y[i] = sum;
    }
}
