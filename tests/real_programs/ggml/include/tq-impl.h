#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__ARM_NEON)
#include <arm_neon.h>
#elif defined(_MSC_VER)
#include <intrin.h>
#elif defined(__AVX2__) || defined(__F16C__)
#include <immintrin.h>
#endif

#if defined(__cplusplus) || defined(_MSC_VER)
#define TQ_RESTRICT __restrict
#else
#define TQ_RESTRICT restrict
#endif

#define TQ_API __attribute__((visibility("default"))) extern
#define TQ_UNUSED(x) (void)(x)
#define TQ_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TQ_MAX(a, b) ((a) > (b) ? (a) : (b))

// in tq-core.c
TQ_API const int8_t tq_codebook[16];
TQ_API float tq_exponent_table[256];
TQ_API __attribute__((noreturn)) void tq_fail(const char * file, int line, const char * what);

#define TQ_REQUIRE(x) if (!(x)) tq_fail(__FILE__, __LINE__, #x)

#if defined(__F16C__)

#define TQ_HALF_TO_FLOAT(h) _cvtsh_ss(h)
#define TQ_FLOAT_TO_HALF(f) _cvtss_sh(f, _MM_FROUND_TO_NEAREST_INT)

#else

static inline float tq_half_to_float(tq_half bits) {
    _Float16 h;
    memcpy(&h, &bits, sizeof(h));
    return h;
}

static inline tq_half tq_float_to_half(float f) {
    const _Float16 h = f;
    tq_half bits;
    memcpy(&bits, &h, sizeof(bits));
    return bits;
}

#define TQ_HALF_TO_FLOAT(h) tq_half_to_float(h)
#define TQ_FLOAT_TO_HALF(f) tq_float_to_half(f)

#endif // __F16C__

#if defined(__AVX2__)

static inline float tq_total_f32x8(__m256 v) {
    __m128 t = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    t = _mm_hadd_ps(t, t);
    return _mm_cvtss_f32(_mm_hadd_ps(t, t));
}

// 16 bytes -> 32 codes, in the order of the values
static inline __m256i tq_spread_nibbles(const uint8_t * packed) {
    const __m256i wide = _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *) packed));
    return _mm256_and_si256(_mm256_or_si256(wide, _mm256_slli_epi16(wide, 4)), _mm256_set1_epi8(0x0F));
}

// eight sums of four products; `small` is unsigned and below 128
static inline __m256i tq_dot_quads(__m256i small, __m256i bytes) {
    return _mm256_madd_epi16(_mm256_maddubs_epi16(small, bytes), _mm256_set1_epi16(1));
}

#endif // __AVX2__
