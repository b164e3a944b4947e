// Jacobi sweeps of the five-point heat stencil, in place. The border is held fixed.
#include <stdlib.h>
#include <string.h>

void stencil(float *grid, int rows, int cols, int steps) {
    float *old = malloc(sizeof(float) * rows * cols);
    for (int step = 0; step < steps; step++) {
        memcpy(old, grid, sizeof(float) * rows * cols);
        for (int i = 1; i < rows - 1; i++)
            for (int j = 1; j < cols - 1; j++)
                grid[i * cols + j] = 0.2f * (old[i * cols + j] + old[(i - 1) * cols + j] + old[(i + 1) * cols + j] +
                                             old[i * cols + j - 1] + old[i * cols + j + 1]);
    }
    free(old);
}
