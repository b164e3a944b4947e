// Starts from the first byte to save a step. Wrong for empty strings.
// Found as: crash|wrong_output
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void string_hashes(uint32_t *hash, const uint8_t *text, const int *offset, int n, uint32_t base, uint32_t modulus) {
    for (int s = 0; s < n; s++) {
        uint64_t h = text[offset[s]] % modulus;
        for (int i = offset[s] + 1; i < offset[s + 1]; i++) h = (h * base + text[i]) % modulus;
        hash[s] = (uint32_t)h;
    }
}
