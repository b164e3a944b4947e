// Reduces only when the next step could overflow.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void string_hashes(uint32_t *hash, const uint8_t *text, const int *offset, int n, uint32_t base, uint32_t modulus) {
    uint64_t limit = (UINT64_MAX - 255) / (base ? base : 1);
    for (int s = 0; s < n; s++) {
        uint64_t h = 0;
        for (int i = offset[s]; i < offset[s + 1]; i++) {
            h = h * base + text[i];
            if (h > limit) h %= modulus;
        }
        hash[s] = h ? (uint32_t)(h % modulus) : 0;
    }
}
