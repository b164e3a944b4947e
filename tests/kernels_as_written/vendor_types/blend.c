#include <pixels.h>

void blend(pixel_t *out, const pixel_t *a, const pixel_t *b, count_t n) {
    for (count_t i = 0; i < n; i++) out[i] = (a[i] + b[i] + 1) >> 1;
}
