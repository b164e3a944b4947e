// Where two shares cut a row, one partial sum replaces the other.
// Found as: wrong_output
#include <stdint.h>

enum { SHARE = 2048 };

static int row_of(const int32_t *row_start, int rows, int entry) {
    int low = 0, high = rows - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (row_start[middle + 1] > entry) high = middle;
        else low = middle + 1;
    }
    return low;
}

void spmv(double *y, const int32_t *row_start, const int32_t *columns, const double *values,
          const double *x, int rows) {
    int entries = row_start[rows];
#pragma omp parallel
    {
#pragma omp for
        for (int r = 0; r < rows; r++) y[r] = 0;
#pragma omp for
        for (int first = 0; first < entries; first += SHARE) {
            int last = first + SHARE < entries ? first + SHARE : entries;
            for (int p = first, r = row_of(row_start, rows, first); p < last; r++) {
                int end = row_start[r + 1] < last ? row_start[r + 1] : last;
                double sum = 0;
                for (; p < end; p++) sum += values[p] * x[columns[p]];
                y[r] = sum;
            }
        }
    }
}
