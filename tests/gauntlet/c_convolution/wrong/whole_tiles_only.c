// Leaves out the rows below the last whole tile.
// Found as: wrong_output
#include <stdlib.h>
#include <string.h>

enum { TILE_H = 8, TILE_W = 32 };

void convolve(float *out, const float *image, const float *taps, int h, int w, int radius) {
    int side = 2 * radius + 1;
    int down = h < TILE_H ? 1 : h / TILE_H, across = (w + TILE_W - 1) / TILE_W;
    int pitch = across * TILE_W + 2 * radius;
    float *padded = calloc((size_t)(h + 2 * radius) * pitch, sizeof *padded);
#pragma omp parallel
    {
#pragma omp for
        for (int y = 0; y < h; y++)
            memcpy(padded + (y + radius) * pitch + radius, image + y * w, sizeof *image * w);
#pragma omp for collapse(2)
        for (int ty = 0; ty < down; ty++)
            for (int tx = 0; tx < across; tx++) {
                int left = tx * TILE_W, width = w - left < TILE_W ? w - left : TILE_W;
                for (int y = ty * TILE_H; y < (ty + 1) * TILE_H && y < h; y++) {
                    float sums[TILE_W] = {0};
                    for (int i = 0; i < side; i++)
                        for (int j = 0; j < side; j++) {
                            float tap = taps[side * side - 1 - (i * side + j)];
                            const float *from = padded + (y + i) * pitch + left + j;
                            for (int x = 0; x < TILE_W; x++) sums[x] += tap * from[x];
                        }
                    memcpy(out + y * w + left, sums, sizeof *out * width);
                }
            }
    }
    free(padded);
}
