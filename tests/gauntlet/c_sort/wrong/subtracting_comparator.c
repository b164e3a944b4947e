// Compares keys by their difference, which wraps when they are far apart.
// Found as: wrong_output
#include <stdint.h>
#include <stdlib.h>

static int compare(const void *a, const void *b) {
    return (int32_t)(*(const uint32_t *)a - *(const uint32_t *)b);
}

void sort_keys(int32_t *keys, int n) {
    qsort(keys, n, sizeof *keys, compare);
}
