#define TQ_BLOCKS_FOR_C
#include "tq-blocks.h"
#include "tq-impl.h"

#include <stdio.h>
#include <stdlib.h>

// denser near zero, where most weights are
const int8_t tq_codebook[16] = {
    -120, -91, -68, -50, -35, -22, -11, -3, 3, 11, 22, 35, 50, 68, 91, 120,
};

// eighths of an octave
float tq_exponent_table[256];

__attribute__((constructor)) static void tq_fill_tables(void) {
    for (int e = 0; e < 256; ++e) {
        tq_exponent_table[e] = exp2f((e - 192) / 8.0f);
    }
}

void tq_fail(const char * file, int line, const char * what) {
    fflush(stdout);
    fprintf(stderr, "%s:%d: requirement failed: %s\n", file, line, what);
    abort();
}
