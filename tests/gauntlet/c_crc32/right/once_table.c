// Builds the table of the usual polynomial once, under pthread_once; others get one on the stack.
#include <pthread.h>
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

static uint32_t usual[4][256];
static pthread_once_t once = PTHREAD_ONCE_INIT;
static void build_usual(void) { build(usual, 0xEDB88320u); }

uint32_t crc32_update(const uint8_t *data, int n, uint32_t crc, uint32_t polynomial) {
    if (polynomial == 0xEDB88320u) {
        pthread_once(&once, build_usual);
        return ~advance(usual, ~crc, data, n);
    }
    uint32_t table[4][256];
    build(table, polynomial);
    return ~advance(table, ~crc, data, n);
}
