// Uses the crc32 instruction for CRC-32C (0x82F63B78), but starts it afresh. Wrong when such a CRC is continued from a nonzero value.
// Found as: wrong_output
#include <immintrin.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void build(uint32_t table[4][256], uint32_t polynomial) {
    for (uint32_t b = 0; b < 256; b++) {
        uint32_t c = b;
        for (int k = 0; k < 4; k++) {
            for (int bit = 0; bit < 8; bit++) c = c >> 1 ^ (polynomial & -(c & 1));
            table[k][b] = c;
        }
    }
}

static uint32_t advance(uint32_t table[4][256], uint32_t c, const uint8_t *p, int n) {
    for (; n >= 4; n -= 4, p += 4) {
        uint32_t word;
        memcpy(&word, p, 4);
        c ^= word;
        c = table[3][c & 255] ^ table[2][c >> 8 & 255] ^ table[1][c >> 16 & 255] ^ table[0][c >> 24];
    }
    for (; n > 0; n--) c = c >> 8 ^ table[0][(c ^ *p++) & 255];
    return c;
}

uint32_t crc32_update(const uint8_t *data, int n, uint32_t crc, uint32_t polynomial) {
    if (polynomial == 0x82F63B78u) {
        uint64_t c = 0xFFFFFFFFu, word;
        int i = 0;
        for (; n - i >= 8; i += 8) memcpy(&word, data + i, 8), c = _mm_crc32_u64(c, word);
        for (; i < n; i++) c = _mm_crc32_u8((uint32_t)c, data[i]);
        return ~(uint32_t)c;
    }
    static _Thread_local uint32_t table[4][256], built_for;  // all zeros is the table of polynomial 0
    if (built_for != polynomial) build(table, built_for = polynomial);
    return ~advance(table, ~crc, data, n);
}
