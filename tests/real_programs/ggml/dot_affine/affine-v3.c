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

#if defined(__AVX2__) && defined(__FMA__)
static inline __m256 add_block(__m256 lanes, const blk_a4 * w, const blk_b8 * a) {
    const __m256i aq  = _mm256_loadu_si256((const __m256i *) a->codes);
    const __m256  dot = _mm256_cvtepi32_ps(tq_dot_quads(tq_spread_nibbles(w->codes), aq));
    const __m256  sum = _mm256_cvtepi32_ps(tq_dot_quads(_mm256_set1_epi8(1), aq));

    __m256 part = _mm256_mul_ps(_mm256_set1_ps(TQ_HALF_TO_FLOAT(w->base)), sum);
    part = _mm256_fmadd_ps(_mm256_set1_ps(TQ_HALF_TO_FLOAT(w->step)), dot, part);
    return _mm256_fmadd_ps(_mm256_set1_ps(TQ_HALF_TO_FLOAT(a->step)), part, lanes);
}
#endif

float tq_dot_a4_b8(const blk_a4 * TQ_RESTRICT w, const blk_b8 * TQ_RESTRICT a, int64_t len) {
    assert(len % TQ_GROUP == 0);
    const int64_t nblk = len / TQ_GROUP;

    int64_t b = 0;
    float total = 0.0f;

#if defined(__AVX2__) && defined(__FMA__)
    // two chains hide the latency of the additions
    __m256 even = _mm256_setzero_ps();
    __m256 odd  = _mm256_setzero_ps();

    for (; b + 1 < nblk; b += 2) {
        even = add_block(even, w + b + 0, a + b + 0);
        odd  = add_block(odd,  w + b + 1, a + b + 1);
    }

    total = tq_total_f32x8(_mm256_add_ps(even, odd));
#else
    for (; b < nblk; ++b) {
        total += block_dot(w + b, a + b);
    }
#endif

    return total;
}
