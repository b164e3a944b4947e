#define TQ_BLOCKS_FOR_C
#include "tq-blocks.h"
#include "tq-impl.h"

#include <assert.h>
#include <float.h>

void tq_dot_n4_b8(int len, float * TQ_RESTRICT dst, size_t dst_stride, const void * TQ_RESTRICT vw, size_t w_stride, const void * TQ_RESTRICT va, size_t a_stride, int nrows) {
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

#if defined(__AVX2__) && defined(__FMA__)
    const __m256i seven = _mm256_set1_epi8(7);
    __m256 lanes = _mm256_setzero_ps();

    for (; b < nblk; ++b) {
        const __m128i raw = _mm_loadu_si128((const __m128i *) w[b].codes);
        const __m128i top = _mm_srli_epi16(raw, 4);
        const __m256i mix = _mm256_set_m128i(_mm_unpackhi_epi8(top, raw), _mm_unpacklo_epi8(top, raw));
        const __m256i wq = _mm256_and_si256(mix, _mm256_set1_epi8(0x0F));
        const __m256i aq = _mm256_loadu_si256((const __m256i *) a[b].codes);

        // (code - 7) * a = code * a - 7 * a, and both left sides are unsigned
        const __m256i dot = _mm256_sub_epi32(tq_dot_quads(wq, aq), tq_dot_quads(seven, aq));

        const float step = TQ_HALF_TO_FLOAT(w[b].step) * TQ_HALF_TO_FLOAT(a[b].step);
        lanes = _mm256_fmadd_ps(_mm256_set1_ps(step), _mm256_cvtepi32_ps(dot), lanes);
    }

    total = tq_total_f32x8(lanes);
#endif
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
