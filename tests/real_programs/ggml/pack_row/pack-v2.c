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

#if defined(__AVX2__)
        __m256i whole[4];
        for (int j = 0; j < 4; j++) {
            whole[j] = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(src + 8*j), _mm256_set1_ps(inverse)));
        }

        __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(whole[0], whole[1]), _mm256_packs_epi32(whole[2], whole[3]));
        // each pack stays within its half of the register
        bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_set_epi32(7, 3, 6, 2, 5, 1, 4, 0));
        _mm256_storeu_si256((__m256i *) dst[b].codes, bytes);
#else
        for (int j = 0; j < TQ_GROUP; j++) {
            dst[b].codes[j] = (int8_t) lrintf(src[j] * inverse);
        }
#endif
    }
}

void tq_unpack_row_b8(const blk_b8 * TQ_RESTRICT src, float * TQ_RESTRICT dst, int64_t len) {
    assert(len % TQ_GROUP == 0);

    for (int64_t i = 0; i < len; i++) {
        dst[i] = TQ_HALF_TO_FLOAT(src[i / TQ_GROUP].step) * src[i / TQ_GROUP].codes[i % TQ_GROUP];
    }
}
