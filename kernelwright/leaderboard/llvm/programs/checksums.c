/* CRC-32, Adler-32, FNV-1a and Base64 of the input. */
#include <stdint.h>
#include <stdio.h>

static uint32_t table[256];

static void fill_table(void) {
    for (uint32_t n = 0; n < 256; n++) {
        uint32_t c = n;
        for (int bit = 0; bit < 8; bit++) c = c & 1 ? 0xedb88320u ^ (c >> 1) : c >> 1;
        table[n] = c;
    }
}

uint32_t crc32(const unsigned char *data, size_t size) {
    uint32_t c = 0xffffffffu;
    if (!table[1]) fill_table();
    for (size_t i = 0; i < size; i++) c = table[(c ^ data[i]) & 255] ^ (c >> 8);
    return ~c;
}

uint32_t adler32(const unsigned char *data, size_t size) {
    uint32_t low = 1, high = 0;
    while (size--) {
        low = (low + *data++) % 65521;
        high = (high + low) % 65521;
    }
    return high << 16 | low;
}

uint64_t fnv1a(const unsigned char *data, size_t size) {
    uint64_t hash = 14695981039346656037ull;
    for (size_t i = 0; i < size; i++) hash = (hash ^ data[i]) * 1099511628211ull;
    return hash;
}

static char letter(unsigned six) {
    if (six < 26) return 'A' + six;
    if (six < 52) return 'a' + six - 26;
    if (six < 62) return '0' + six - 52;
    return six == 62 ? '+' : '/';
}

void base64(const unsigned char *data, size_t size, char *out) {
    for (size_t i = 0; i < size; i += 3) {
        uint32_t group = data[i] << 16;
        if (i + 1 < size) group |= data[i + 1] << 8;
        if (i + 2 < size) group |= data[i + 2];
        *out++ = letter(group >> 18);
        *out++ = letter(group >> 12 & 63);
        *out++ = i + 1 < size ? letter(group >> 6 & 63) : '=';
        *out++ = i + 2 < size ? letter(group & 63) : '=';
    }
    *out = 0;
}

int main(void) {
    static unsigned char data[3000];
    static char text[4001];
    size_t size = fread(data, 1, sizeof data, stdin);
    base64(data, size, text);
    printf("%08x %08x %016llx\n%s\n", crc32(data, size), adler32(data, size), (unsigned long long)fnv1a(data, size), text);
    return 0;
}
