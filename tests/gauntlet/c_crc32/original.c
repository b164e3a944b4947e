// Continues a reflected 32-bit CRC over n bytes, for any polynomial. Start with crc = 0.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

uint32_t crc32_update(const uint8_t *data, int n, uint32_t crc, uint32_t polynomial) {
    crc = ~crc;
    for (int i = 0; i < n; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ polynomial : crc >> 1;
    }
    return ~crc;
}
