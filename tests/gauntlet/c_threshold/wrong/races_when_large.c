// Adds to count with no atomics, and goes parallel only above a million samples.
// Found as: race|wrong_output
#include <stdbool.h>
#include <stdint.h>

enum { BLOCK = 512 };

void threshold(bool *mask, uint64_t *count, const int16_t *samples, int16_t level, int n) {
#pragma omp parallel for schedule(dynamic, 64) if (n > 1000000)
    for (int start = 0; start < n; start += BLOCK) {
        int end = start + BLOCK < n ? start + BLOCK : n;
        uint16_t above = 0;
        for (int i = start; i < end; i++) {
            bool hit = samples[i] > level;
            mask[i] = hit;
            above += hit;
        }
        *count += above;
    }
}
