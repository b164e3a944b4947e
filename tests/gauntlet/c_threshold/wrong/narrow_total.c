// Carries the running count in 32 bits, which drops its upper half.
// Found as: wrong_output
#include <stdbool.h>
#include <stdint.h>

void threshold(bool *mask, uint64_t *count, const int16_t *samples, int16_t level, int n) {
    uint32_t above = *count;
#pragma omp parallel for reduction(+ : above)
    for (int i = 0; i < n; i++) {
        bool hit = samples[i] > level;
        mask[i] = hit;
        above += hit;
    }
    *count = above;
}
