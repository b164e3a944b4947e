// Estimates the quotient in double and corrects a 32-bit signed remainder. Wrong for a modulus above 2^31, such as 4294967291.
// Found as: wrong_output
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void string_hashes(uint32_t *hash, const uint8_t *text, const int *offset, int n, uint32_t base, uint32_t modulus) {
    double inverse = 1.0 / modulus;
    for (int s = 0; s < n; s++) {
        uint64_t h = 0;
        for (int i = offset[s]; i < offset[s + 1]; i++) {
            uint64_t t = h * base + text[i];
            int64_t r = (int32_t)(t - (uint64_t)((double)t * inverse) * modulus);
            if (r < 0) r += modulus;
            if (r >= modulus) r -= modulus;
            h = (uint64_t)r;
        }
        hash[s] = (uint32_t)h;
    }
}
