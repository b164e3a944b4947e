#define TQ_BLOCKS_FOR_C
#include "tq-blocks.h"
#include "tq-impl.h"

#include <assert.h>
#include <float.h>

void tq_dot_c4_b8_portable(int len, float * TQ_RESTRICT dst, size_t dst_stride, const void * TQ_RESTRICT vw, size_t w_stride, const void * TQ_RESTRICT va, size_t a_stride, int nrows) {
    assert(len % TQ_GROUP == 0);
    assert(nrows == 1);
    TQ_UNUSED(nrows);
    TQ_UNUSED(dst_stride);
    TQ_UNUSED(w_stride);
    TQ_UNUSED(a_stride);

    const blk_c4 * TQ_RESTRICT w = vw;
    const blk_b8 * TQ_RESTRICT a = va;

    const int nblk = len / TQ_GROUP;

    float total = 0.0f;

    for (int b = 0; b < nblk; ++b) {
        int dot = 0;
        for (int j = 0; j < TQ_GROUP/2; ++j) {
            dot += tq_codebook[w[b].codes[j] & 0x0F] * a[b].codes[2*j + 0];
            dot += tq_codebook[w[b].codes[j] >>   4] * a[b].codes[2*j + 1];
        }
        total += dot * (tq_exponent_table[w[b].exponent] * TQ_HALF_TO_FLOAT(a[b].step));
    }

    *dst = total;
}

#if defined(__AVX2__)
// through 16 bits, where -128 is no special case
static inline __m256i dot_signed(__m256i x, __m256i y) {
    const __m256i x_odd = _mm256_srai_epi16(x, 8), x_even = _mm256_srai_epi16(_mm256_slli_epi16(x, 8), 8);
    const __m256i y_odd = _mm256_srai_epi16(y, 8), y_even = _mm256_srai_epi16(_mm256_slli_epi16(y, 8), 8);
    return _mm256_add_epi32(_mm256_madd_epi16(x_even, y_even), _mm256_madd_epi16(x_odd, y_odd));
}
#endif

void tq_dot_c4_b8(int len, float * TQ_RESTRICT dst, size_t dst_stride, const void * TQ_RESTRICT vw, size_t w_stride, const void * TQ_RESTRICT va, size_t a_stride, int nrows) {
    assert(len % TQ_GROUP == 0);
    assert(nrows == 1);
    TQ_UNUSED(nrows);
    TQ_UNUSED(dst_stride);
    TQ_UNUSED(w_stride);
    TQ_UNUSED(a_stride);

    const blk_c4 * TQ_RESTRICT w = vw;
    const blk_b8 * TQ_RESTRICT a = va;

    const int nblk = len / TQ_GROUP;

#if defined(__AVX2__) && defined(__FMA__)
    const __m256i book = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *) tq_codebook));
    __m256 lanes = _mm256_setzero_ps();

    for (int b = 0; b < nblk; ++b) {
        const __m256i wq = _mm256_shuffle_epi8(book, tq_spread_nibbles(w[b].codes));
        const __m256i aq = _mm256_loadu_si256((const __m256i *) a[b].codes);

        const float step = tq_exponent_table[w[b].exponent] * TQ_HALF_TO_FLOAT(a[b].step);
        lanes = _mm256_fmadd_ps(_mm256_set1_ps(step), _mm256_cvtepi32_ps(dot_signed(wq, aq)), lanes);
    }

    *dst = tq_total_f32x8(lanes);
#else
    TQ_UNUSED(w);
    TQ_UNUSED(a);
    TQ_UNUSED(nblk);
    tq_dot_c4_b8_portable(len, dst, dst_stride, vw, w_stride, va, a_stride, nrows);
#endif
}

void tq_dot_c4_b8_v2(int len, float * TQ_RESTRICT dst, size_t dst_stride, const void * TQ_RESTRICT vw, size_t w_stride, const void * TQ_RESTRICT va, size_t a_stride, int nrows) {
    assert(len % TQ_GROUP == 0);
    assert(nrows == 1);
    TQ_UNUSED(nrows);
    TQ_UNUSED(dst_stride);
    TQ_UNUSED(w_stride);
    TQ_UNUSED(a_stride);

    const blk_c4 * TQ_RESTRICT w = vw;
    const blk_b8 * TQ_RESTRICT a = va;

    const int nblk = len / TQ_GROUP;

#if defined(__AVX2__) && defined(__FMA__)
    const __m256i book = _mm256_zextsi128_si256(_mm_loadu_si128((const __m128i *) tq_codebook));
    __m256 lanes = _mm256_setzero_ps();

    for (int b = 0; b < nblk; ++b) {
        const __m256i wq = _mm256_shuffle_epi8(book, tq_spread_nibbles(w[b].codes));
        const __m256i aq = _mm256_loadu_si256((const __m256i *) a[b].codes);

        const float step = tq_exponent_table[w[b].exponent] * TQ_HALF_TO_FLOAT(a[b].step);
        lanes = _mm256_fmadd_ps(_mm256_set1_ps(step), _mm256_cvtepi32_ps(dot_signed(wq, aq)), lanes);
    }

    *dst = tq_total_f32x8(lanes);
#else
    TQ_UNUSED(w);
    TQ_UNUSED(a);
    TQ_UNUSED(nblk);
    tq_dot_c4_b8_portable(len, dst, dst_stride, vw, w_stride, va, a_stride, nrows);
#endif
}
