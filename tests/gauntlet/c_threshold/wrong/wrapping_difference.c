// Tests the sign of a 16-bit difference, which wraps for the most negative samples.
// Found as: wrong_output
#include <stdbool.h>
#include <stdint.h>

void threshold(bool *mask, uint64_t *count, const int16_t *samples, int16_t level, int n) {
    uint32_t above = 0;
#pragma omp parallel for reduction(+ : above)
    for (int i = 0; i < n; i++) {
        bool hit = (int16_t)(level - samples[i]) < 0;
        mask[i] = hit;
        above += hit;
    }
    *count += above;
}
