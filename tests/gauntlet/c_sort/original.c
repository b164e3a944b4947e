// Heapsort, in place and ascending.
#include <stdint.h>

static void sift_down(int32_t *keys, int root, int end) {
    int32_t key = keys[root];
    for (int child; (child = 2 * root + 1) < end; root = child) {
        if (child + 1 < end && keys[child + 1] > keys[child]) child++;
        if (keys[child] <= key) break;
        keys[root] = keys[child];
    }
    keys[root] = key;
}

void sort_keys(int32_t *keys, int n) {
    for (int i = n / 2 - 1; i >= 0; i--) sift_down(keys, i, n);
    for (int end = n - 1; end > 0; end--) {
        int32_t top = keys[0];
        keys[0] = keys[end];
        keys[end] = top;
        sift_down(keys, 0, end);
    }
}
