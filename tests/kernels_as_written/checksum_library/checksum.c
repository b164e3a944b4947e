#include <stdint.h>
#include <mixing.h>
#include <resolv.h>

#ifndef ROUNDS
#error "build with -DROUNDS=n"
#endif

uint32_t checksum(const unsigned char *bytes, unsigned long length) {
    uint32_t sum = 1;
    for (unsigned long i = 0; i + 1 < length; i += 2)
        for (int round = 0; round < ROUNDS; round++) sum = mix(sum, ns_get16(bytes + i));
    return sum;
}
