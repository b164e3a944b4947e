// Takes the CRC of eight pieces in parallel, and combines them by polynomial multiplication.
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

static uint32_t times(uint32_t a, uint32_t b, uint32_t polynomial) {
    uint32_t product = 0;
    for (; a; a <<= 1, b = b >> 1 ^ (polynomial & -(b & 1)))
        if (a >> 31) product ^= b;
    return product;
}

// The register after count more zero bytes.
static uint32_t skip(uint32_t c, int count, uint32_t polynomial) {
    for (uint32_t power = 1u << 23; count; count >>= 1, power = times(power, power, polynomial))
        if (count & 1) c = times(c, power, polynomial);
    return c;
}

uint32_t crc32_update(const uint8_t *data, int n, uint32_t crc, uint32_t polynomial) {
    uint32_t table[4][256], total = skip(~crc, n, polynomial);
    build(table, polynomial);
#pragma omp parallel for reduction(^ : total) if (n > 65536)
    for (int64_t p = 0; p < 8; p++) {
        int lo = n * p / 8, hi = n * (p + 1) / 8;
        total ^= skip(advance(table, 0, data + lo, hi - lo), n - hi, polynomial);
    }
    return ~total;
}
