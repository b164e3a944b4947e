// Leaves y as it was for an empty row.
// Found as: wrong_output
#include <stdint.h>

void spmv(double *y, const int32_t *row_start, const int32_t *columns, const double *values,
          const double *x, int rows) {
#pragma omp parallel for schedule(dynamic, 512)
    for (int r = 0; r < rows; r++) {
        int p = row_start[r], end = row_start[r + 1];
        if (p == end) continue;
        double even = 0, odd = 0;
        for (; p + 1 < end; p += 2) {
            even += values[p] * x[columns[p]];
            odd += values[p + 1] * x[columns[p + 1]];
        }
        if (p < end) even += values[p] * x[columns[p]];
        y[r] = even + odd;
    }
}
