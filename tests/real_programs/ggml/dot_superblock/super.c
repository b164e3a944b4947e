#define TQ_BLOCKS_FOR_C
#include "tq-blocks.h"
#include "tq-impl.h"

#include <assert.h>
#include <float.h>

void tq_dot_s2_s8(int len, float * TQ_RESTRICT dst, size_t dst_stride, const void * TQ_RESTRICT vw, size_t w_stride, const void * TQ_RESTRICT va, size_t a_stride, int nrows) {
    assert(len % TQ_SUPER == 0);
    assert(nrows == 1);
    TQ_UNUSED(nrows);
    TQ_UNUSED(dst_stride);
    TQ_UNUSED(w_stride);
    TQ_UNUSED(a_stride);

    const blk_s2 * TQ_RESTRICT w = vw;
    const blk_s8 * TQ_RESTRICT a = va;

    const int nblk = len / TQ_SUPER;

#if defined(__ARM_NEON) && defined(__ARM_FEATURE_DOTPROD)
    float total = 0.0f;

    for (int b = 0; b < nblk; ++b) {
        uint8x16x2_t bits = vld1q_u8_x2(w[b].codes);
        int dot = 0;
        for (int g = 0; g < TQ_SUPER/TQ_GROUP; ++g) {
            int32x4_t part = vdupq_n_s32(0);
            for (int h = 0; h < 2; ++h) {
                const int8x16_t wq = vreinterpretq_s8_u8(vandq_u8(bits.val[h], vdupq_n_u8(3)));
                part = vdotq_s32(part, wq, vld1q_s8(a[b].codes + g*TQ_GROUP + 16*h));
                bits.val[h] = vshrq_n_u8(bits.val[h], 2);
            }
            dot += w[b].gains[g] * (vaddvq_s32(part) - 2*a[b].totals[g]);
        }
        total += dot * (TQ_HALF_TO_FLOAT(w[b].step) * a[b].step);
    }

    *dst = total;

#else
    float total = 0.0f;

    for (int b = 0; b < nblk; ++b) {
        const int8_t * aq = a[b].codes;
        int dot = 0;
        for (int g = 0; g < TQ_SUPER/TQ_GROUP; ++g, aq += TQ_GROUP) {
            int part = 0;
            for (int j = 0; j < TQ_GROUP; ++j) part += ((w[b].codes[j] >> 2*g) & 3) * aq[j];
            dot += w[b].gains[g] * (part - 2*a[b].totals[g]);
        }
        total += dot * (TQ_HALF_TO_FLOAT(w[b].step) * a[b].step);
    }

    *dst = total;
#endif
}
