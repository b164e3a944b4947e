// y = A x for a CSR matrix. An empty row gives zero.
#include <stdint.h>

void spmv(double *y, const int32_t *row_start, const int32_t *columns, const double *values,
          const double *x, int rows) {
    for (int r = 0; r < rows; r++) {
        double sum = 0;
        for (int p = row_start[r]; p < row_start[r + 1]; p++) sum += values[p] * x[columns[p]];
        y[r] = sum;
    }
}
