#define TQ_BLOCKS_FOR_C
#include "tq-blocks.h"
#include "tq-impl.h"

#include <assert.h>
#include <float.h>

void tq_dot_n4_b8_portable(int len, float * TQ_RESTRICT dst, size_t dst_stride, const void * TQ_RESTRICT vw, size_t w_stride, const void * TQ_RESTRICT va, size_t a_stride, int nrows) {
    assert(len % TQ_GROUP == 0);
    assert(nrows == 1);
    TQ_UNUSED(nrows);
    TQ_UNUSED(dst_stride);
    TQ_UNUSED(w_stride);
    TQ_UNUSED(a_stride);

    const blk_n4 * TQ_RESTRICT w = vw;
    const blk_b8 * TQ_RESTRICT a = va;

    const int nblk = len / TQ_GROUP;

    int b = 0;
    float total = 0.0f;

    for (; b < nblk; ++b) {
        int dot = 0;
        for (int j = 0; j < TQ_GROUP/2; ++j) {
            dot += ((w[b].codes[j] & 0x0F) - 7) * a[b].codes[2*j + 0];
            dot += ((w[b].codes[j] >>   4) - 7) * a[b].codes[2*j + 1];
        }
        total += dot * (TQ_HALF_TO_FLOAT(w[b].step) * TQ_HALF_TO_FLOAT(a[b].step));
    }

    *dst = total;
}

void tq_dot_b8_b8_portable(int len, float * TQ_RESTRICT dst, size_t dst_stride, const void * TQ_RESTRICT vw, size_t w_stride, const void * TQ_RESTRICT va, size_t a_stride, int nrows) {
    assert(len % TQ_GROUP == 0);
    assert(nrows == 1);
    TQ_UNUSED(nrows);
    TQ_UNUSED(dst_stride);
    TQ_UNUSED(w_stride);
    TQ_UNUSED(a_stride);

    const blk_b8 * TQ_RESTRICT w = vw;
    const blk_b8 * TQ_RESTRICT a = va;

    const int nblk = len / TQ_GROUP;

    float total = 0.0f;

    for (int b = 0; b < nblk; ++b) {
        int dot = 0;
        for (int j = 0; j < TQ_GROUP; ++j) {
            dot += w[b].codes[j] * a[b].codes[j];
        }
        total += dot * (TQ_HALF_TO_FLOAT(w[b].step) * TQ_HALF_TO_FLOAT(a[b].step));
    }

    *dst = total;
}
