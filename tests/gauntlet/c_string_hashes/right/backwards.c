// Goes from the last byte to the first with a running power.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void string_hashes(uint32_t *hash, const uint8_t *text, const int *offset, int n, uint32_t base, uint32_t modulus) {
    for (int s = 0; s < n; s++) {
        uint64_t h = 0;
        uint64_t power = 1;
        for (int i = offset[s + 1]; i > offset[s]; i--) {
            h = (h + power * text[i - 1]) % modulus;
            power = power * base % modulus;
        }
        hash[s] = (uint32_t)h;
    }
}
