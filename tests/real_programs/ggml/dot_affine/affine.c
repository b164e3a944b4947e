#define TQ_BLOCKS_FOR_C
#include "tq-blocks.h"
#include "tq-impl.h"

#include <assert.h>
#include <float.h>

static inline float block_dot(const blk_a4 * TQ_RESTRICT w, const blk_b8 * TQ_RESTRICT a) {
    int dot = 0;
    int sum = 0;
    for (int j = 0; j < TQ_GROUP/2; ++j) {
        dot += (w->codes[j] & 0x0F) * a->codes[2*j] + (w->codes[j] >> 4) * a->codes[2*j + 1];
        sum += a->codes[2*j] + a->codes[2*j + 1];
    }
    return TQ_HALF_TO_FLOAT(a->step) * (TQ_HALF_TO_FLOAT(w->step) * dot + TQ_HALF_TO_FLOAT(w->base) * sum);
}

float tq_dot_a4_b8(const blk_a4 * TQ_RESTRICT w, const blk_b8 * TQ_RESTRICT a, int64_t len) {
    assert(len % TQ_GROUP == 0);
    const int64_t nblk = len / TQ_GROUP;

    int64_t b = 0;
    float total = 0.0f;

    for (; b < nblk; ++b) {
        total += block_dot(w + b, a + b);
    }

    return total;
}
