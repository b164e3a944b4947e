#define TQ_BLOCKS_FOR_C
#include "tq-blocks.h"
#include "tq-impl.h"

#include <assert.h>
#include <float.h>

void tq_pack_row_b8(const float * TQ_RESTRICT src, void * TQ_RESTRICT vdst, int64_t len) {
    assert(len % TQ_GROUP == 0);
    const int64_t nblk = len / TQ_GROUP;

    blk_b8 * TQ_RESTRICT dst = vdst;

    for (int64_t b = 0; b < nblk; b++, src += TQ_GROUP) {
        float peak = 0.0f;
        for (int j = 0; j < TQ_GROUP; j++) {
            peak = TQ_MAX(peak, fabsf(src[j]));
        }

        const float inverse = peak > 1e-20f ? 127.0f / peak : 0.0f;
        dst[b].step = TQ_FLOAT_TO_HALF(peak / 127.0f);

        for (int j = 0; j < TQ_GROUP; j++) {
            dst[b].codes[j] = (int8_t) lrintf(src[j] * inverse);
        }
    }
}

void tq_unpack_row_b8(const blk_b8 * TQ_RESTRICT src, float * TQ_RESTRICT dst, int64_t len) {
    assert(len % TQ_GROUP == 0);

    for (int64_t i = 0; i < len; i++) {
        dst[i] = TQ_HALF_TO_FLOAT(src[i / TQ_GROUP].step) * src[i / TQ_GROUP].codes[i % TQ_GROUP];
    }
}
