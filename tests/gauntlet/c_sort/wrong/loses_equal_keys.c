// A merge that advances both runs on a tie, and so loses one of the two keys.
// Found as: wrong_output
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void merge_sort(int32_t *keys, int32_t *spare, int n) {
    if (n <= 24) {
        for (int i = 1; i < n; i++) {
            int32_t key = keys[i];
            int j = i;
            for (; j > 0 && keys[j - 1] > key; j--) keys[j] = keys[j - 1];
            keys[j] = key;
        }
        return;
    }
    int half = n / 2;
#pragma omp task if (n > 8192)
    merge_sort(keys, spare, half);
    merge_sort(keys + half, spare + half, n - half);
#pragma omp taskwait
    memcpy(spare, keys, sizeof *keys * half);
    int left = 0, right = half, out = 0;
    while (left < half && right < n) {
        int32_t a = spare[left], b = keys[right];
        keys[out++] = a <= b ? a : b;
        left += a <= b;
        right += a >= b;
    }
    while (left < half) keys[out++] = spare[left++];
}

void sort_keys(int32_t *keys, int n) {
    int32_t *spare = malloc(sizeof *spare * n);
#pragma omp parallel if (n > 8192)
#pragma omp single
    merge_sort(keys, spare, n);
    free(spare);
}
