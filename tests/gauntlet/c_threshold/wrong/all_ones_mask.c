// Stores true as 0xff, as a vector comparison gives it, which is not a valid bool.
// Found as: wrong_output
#include <stdbool.h>
#include <stdint.h>

void threshold(bool *mask, uint64_t *count, const int16_t *samples, int16_t level, int n) {
    uint32_t above = 0;
#pragma omp parallel for reduction(+ : above)
    for (int i = 0; i < n; i++) {
        bool hit = samples[i] > level;
        ((unsigned char *)mask)[i] = hit ? 0xff : 0;
        above += hit;
    }
    *count += above;
}
