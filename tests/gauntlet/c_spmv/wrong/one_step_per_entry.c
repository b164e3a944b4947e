// Walks the entries in one loop, and moves on by at most one row for each.
// Found as: wrong_output
#include <stdint.h>

void spmv(double *y, const int32_t *row_start, const int32_t *columns, const double *values,
          const double *x, int rows) {
    for (int r = 0; r < rows; r++) y[r] = 0;
    for (int p = 0, r = 0; p < row_start[rows]; p++) {
        r += p >= row_start[r + 1];
        y[r] += values[p] * x[columns[p]];
    }
}
