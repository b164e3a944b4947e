// Counts each block in 16 bits, then adds it atomically. Short inputs stay on one thread.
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
#pragma omp atomic
        *count += above;
    }
}
