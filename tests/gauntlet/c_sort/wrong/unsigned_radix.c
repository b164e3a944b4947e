// A radix sort that treats keys as unsigned, so negative ones come last.
// Found as: wrong_output
#include <stdint.h>
#include <stdlib.h>

static inline int digit(int32_t key, int shift) {
    return ((uint32_t)key >> shift) & 255;
}

void sort_keys(int32_t *keys, int n) {
    int32_t *spare = malloc(sizeof *spare * n), *from = keys, *to = spare;
    for (int shift = 0; shift < 32; shift += 8) {
        int next[257] = {0};
        for (int i = 0; i < n; i++) next[digit(from[i], shift) + 1]++;
        for (int d = 0; d < 256; d++) next[d + 1] += next[d];
        for (int i = 0; i < n; i++) to[next[digit(from[i], shift)]++] = from[i];
        int32_t *filled = to;
        to = from;
        from = filled;
    }
    free(spare);
}
