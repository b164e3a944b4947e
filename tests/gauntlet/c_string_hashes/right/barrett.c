// Barrett reduction with a 128-bit product, on several threads.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void string_hashes(uint32_t *hash, const uint8_t *text, const int *offset, int n, uint32_t base, uint32_t modulus) {
    uint64_t inverse = modulus ? UINT64_MAX / modulus : 0;
#pragma omp parallel for
    for (int s = 0; s < n; s++) {
        uint64_t h = 0;
        for (int i = offset[s]; i < offset[s + 1]; i++) {
            uint64_t t = h * base + text[i];
            h = t - (uint64_t)(((unsigned __int128)t * inverse) >> 64) * modulus;
            while (h >= modulus) h -= modulus;
        }
        hash[s] = (uint32_t)h;
    }
}
