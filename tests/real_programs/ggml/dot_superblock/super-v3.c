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

#elif defined(__AVX2__)
    float total = 0.0f;

    for (int b = 0; b < nblk; ++b) {
        __m256i bits = _mm256_loadu_si256((const __m256i *) w[b].codes);
        __m256i dots = _mm256_setzero_si256();
        int offset = 0;

        for (int g = 0; g < TQ_SUPER/TQ_GROUP; ++g) {
            const uint8_t gain = w[b].gains[g];
            const __m256i aq = _mm256_loadu_si256((const __m256i *) a[b].codes + g);
            const __m256i pairs = _mm256_maddubs_epi16(_mm256_and_si256(bits, _mm256_set1_epi8(3)), aq);
            dots = _mm256_add_epi32(dots, _mm256_madd_epi16(pairs, _mm256_set1_epi16(gain)));
            offset += gain * a[b].totals[g];
            bits = _mm256_srli_epi16(bits, 2);
        }

        __m128i four = _mm_add_epi32(_mm256_castsi256_si128(dots), _mm256_extracti128_si256(dots, 1));
        four = _mm_hadd_epi32(four, four);
        const int dot = _mm_cvtsi128_si32(_mm_hadd_epi32(four, four)) - 2*offset;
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
