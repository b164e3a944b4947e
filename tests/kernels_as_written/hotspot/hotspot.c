#ifdef _OPENMP
#include <omp.h>
#endif
#define BLOCK_SIZE 16
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
typedef float FLOAT;
const FLOAT amb_temp = 80.0;

void single_iteration(FLOAT *result, FLOAT *temp, FLOAT *power, int row, int col, FLOAT Cap_1, FLOAT Rx_1) {
#ifdef _OPENMP
#pragma omp parallel for schedule(static, BLOCK_SIZE)
#endif
    for (int r = 0; r < row; ++r)
        for (int c = 0; c < col; ++c) {
            FLOAT here = temp[r * col + c], across = temp[r * col + MAX(c - 1, 0)] + temp[r * col + MIN(c + 1, col - 1)];
            result[r * col + c] = here + Cap_1 * (power[r * col + c] + (across - 2.f * here) * Rx_1 + (amb_temp - here));
        }
}
