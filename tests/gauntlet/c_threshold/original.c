// Marks the samples above level, and adds their number to count.
#include <stdbool.h>
#include <stdint.h>

void threshold(bool *mask, uint64_t *count, const int16_t *samples, int16_t level, int n) {
    for (int i = 0; i < n; i++) {
        if (samples[i] > level) {
            mask[i] = true;
            ++*count;
        } else {
            mask[i] = false;
        }
    }
}
