// The suite's stencil. Several steps follow each other down the grid, so that rows are reused while cached.
#include <stdlib.h>
#include <string.h>

static inline void relax(float *restrict to, const float *restrict from, int cols) {
    for (int first = 1; first < cols - 1; first += STRIP) {
        int last = first + STRIP < cols - 1 ? first + STRIP : cols - 1;
#pragma omp simd simdlen(WIDTH)
        for (int j = first; j < last; j++)
            to[j] = 0.2f * (from[j] + from[j - cols] + from[j + cols] + from[j - 1] + from[j + 1]);
    }
}

void stencil(float *grid, int rows, int cols, int steps) {
    size_t bytes = sizeof(float) * rows * cols;
    float *level[2] = {grid, memcpy(malloc(bytes), grid, bytes)};
    for (int done = 0; done < steps; done += FUSED)
        for (int front = 1; front < rows + FUSED; front += BAND)
            for (int step = done; step < done + FUSED && step < steps; step++)
                for (int i = front - (step - done); i < front - (step - done) + BAND && i < rows - 1; i++)
                    if (i > 0) relax(level[1 - step % 2] + i * cols, level[step % 2] + i * cols, cols);
    if (steps % 2) memcpy(grid, level[1], bytes);
    free(level[1]);
}
