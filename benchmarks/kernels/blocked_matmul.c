// Row-major c = a b for square matrices, with cache blocks of register tiles.
#include <string.h>

#ifndef ROWS
#define ROWS 2
#endif
#ifndef COLS
#define COLS 16
#endif
#ifndef DEPTH
#define DEPTH 64
#endif
#ifndef TILES_DOWN
#define TILES_DOWN 4
#endif
#ifndef TILES_ACROSS
#define TILES_ACROSS 4
#endif

static int least(int x, int y) { return x < y ? x : y; }

static inline void tile(float *c, const float *a, const float *b, int n, int rows, int cols, int depth) {
    float sum[ROWS][COLS] = {{0}};
    for (int k = 0; k < depth; k++)
        for (int i = 0; i < rows; i++)
#pragma omp simd
            for (int j = 0; j < cols; j++) sum[i][j] += a[i * n + k] * b[k * n + j];
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) c[i * n + j] += sum[i][j];
}

void matmul(float *c, const float *a, const float *b, int n) {
    memset(c, 0, sizeof(float) * n * n);
#pragma omp parallel for
    for (int i0 = 0; i0 < n; i0 += ROWS * TILES_DOWN)
        for (int j0 = 0; j0 < n; j0 += COLS * TILES_ACROSS)
            for (int k = 0; k < n; k += DEPTH)
                for (int j = j0; j < least(j0 + COLS * TILES_ACROSS, n); j += COLS)
                    for (int i = i0; i < least(i0 + ROWS * TILES_DOWN, n); i += ROWS) {
                        int depth = least(DEPTH, n - k);
                        float *to = c + i * n + j;
                        if (i + ROWS <= n && j + COLS <= n) tile(to, a + i * n + k, b + k * n + j, n, ROWS, COLS, depth);
                        else tile(to, a + i * n + k, b + k * n + j, n, least(ROWS, n - i), least(COLS, n - j), depth);
                    }
}
