version: 1
ended: 1798208168.5431826
request:
  place:
    kernel: matmul
    stage: evolve
    round: 1
    slot: 1
  messages:
  - role: user
    content: |-
      Make this C kernel faster on the device below.

      ## Device

      - device: AMD EPYC
      - instruction sets: x86_64 sse4_2 avx avx2 fma f16c
      - caches: L1 32K, L2 512K, L3 32768K
      - threads: 2
      - compiler: gcc (Debian 12.2.0-14+deb12u1) 12.2.0
      - compiler flags: -O3 -march=native -fopenmp -falign-functions=64 -falign-loops=64
      - cache: warm

      ## Kernel

      It is timed with c[512 x 512], a[512 x 512], b[512 x 512], n=512.
      The original takes 300 ms.
      This is the original:

      ```c
      // Row-major c = a b, for square matrices.
      void matmul(float *c, const float *a, const float *b, int n) {
          for (int i = 0; i < n; i++)
              for (int j = 0; j < n; j++) {
                  float sum = 0;
                  for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
                  c[i * n + j] = sum;
              }
      }
      ```

      It takes 300 ms. Touching each argument once in that time is 0.0105 GB/s; a plain copy of as much data reaches 39.8 GB/s here.

      The compiler's remarks:
      line 6: loop vectorized using 8 byte vectors

      ## Task

      Others are trying the most obvious change. Take another way: another algorithm, data layout or division of work.

      ## Rules

      - Keep the entry point `void matmul(float *c, const float *a, const float *b, int n)`, and give one complete source file.
      - Every argument must end as the original leaves it, for every size from 1 up (odd and non-square too) and any data. Outputs may hold junk on entry. Float sums may be reordered, but the error must stay within a few times the original's own rounding error, for small results too.
      - Arrays are aligned only to their element size, and nothing outside them may be read or written. No two overlap.
      - No data races, and no state kept between launches.
      - OpenMP and this processor's intrinsics are available. Any number of threads must work. Link nothing but the C library and libm.
      - Make each choice that is worth measuring (tile sizes, unrolling, variants) a knob: a macro with a default, `#ifndef NAME` / `#define NAME value` / `#endif`. We sweep the knobs. Every combination must be right, unless a restriction rules it out.

      ## Reply

      Say in one sentence what you changed.
      Then give the source in one fenced code block, and last the values to try, at most 48 combinations, like this:

      ```json
      {"knobs": {"TILE": [16, 32, 64], "UNROLL": [1, 4]}, "restrictions": ["TILE % UNROLL == 0"]}
      ```
  parent: original
reply:
  text: |
    I divided the work by columns instead of rows, with no shared packing or barriers between phases: each thread repacks its own full-depth strip of B into a private L2-resident buffer and streams A past it in place with a 6x16 FMA tile, so A is never copied and C is written only once at this size.

    ```c
    #include <immintrin.h>
    #include <stddef.h>
    #include <string.h>

    #ifndef NC
    #define NC 64 /* columns per strip, a multiple of 16 */
    #endif
    #ifndef UNROLL
    #define UNROLL 4
    #endif
    #ifndef DYNAMIC
    #define DYNAMIC 1
    #endif
    #ifndef PREFETCH_B
    #define PREFETCH_B 0 /* distance in k steps, at most 16; 0 = off */
    #endif

    #define KC 512
    #define PS (KC * 16 + 16) /* padded panel stride avoids set conflicts */

    #define PRAGMA_(x) _Pragma(#x)
    #define UNROLL_BY(x) PRAGMA_(GCC unroll x)
    #define INLINE static inline __attribute__((always_inline))

    INLINE void put(float *c, __m256 x, __m256 y, int w, int add) {
        if (__builtin_expect(w >= 16, 1)) {
            if (add) {
                x = _mm256_add_ps(x, _mm256_loadu_ps(c));
                y = _mm256_add_ps(y, _mm256_loadu_ps(c + 8));
            }
            _mm256_storeu_ps(c, x);
            _mm256_storeu_ps(c + 8, y);
        } else {
            float t[16];
            _mm256_storeu_ps(t, x);
            _mm256_storeu_ps(t + 8, y);
            for (int j = 0; j < w; j++) c[j] = add ? c[j] + t[j] : t[j];
        }
    }

    #define ROWS(F) F(0) F(1) F(2) F(3) F(4) F(5)
    #define INIT(r)                                        \
        __m256 x##r = _mm256_setzero_ps(), y##r = x##r;    \
        const float *a##r = a + (r < m ? r * n : 0);       \
        if (r < m) {                                       \
            __builtin_prefetch(c + r * n, 1, 3);           \
            __builtin_prefetch(c + r * n + w - 1, 1, 3);   \
        }
    #define STEP(r)                                        \
        if (r < m) {                                       \
            __m256 v = _mm256_set1_ps(a##r[k]);            \
            x##r = _mm256_fmadd_ps(v, b0, x##r);           \
            y##r = _mm256_fmadd_ps(v, b1, y##r);           \
        }
    #define SAVE(r) if (r < m) put(c + r * n, x##r, y##r, w, add);

    #define DEFINE_TILE(M)                                                     \
        static __attribute__((noinline)) void tile##M(                         \
            float *c, const float *a, const float *p, ptrdiff_t n,             \
            ptrdiff_t kc, int w, int add) {                                    \
            const int m = M;                                                   \
            ROWS(INIT)                                                         \
            UNROLL_BY(UNROLL)                                                  \
            for (ptrdiff_t k = 0; k < kc; k++) {                               \
                __m256 b0 = _mm256_load_ps(p);                                 \
                __m256 b1 = _mm256_load_ps(p + 8);                             \
                if (PREFETCH_B) __builtin_prefetch(p + 16 * PREFETCH_B, 0, 3); \
                p += 16;                                                       \
                ROWS(STEP)                                                     \
            }                                                                  \
            ROWS(SAVE)                                                         \
        }

    DEFINE_TILE(1)
    DEFINE_TILE(2)
    DEFINE_TILE(4)
    DEFINE_TILE(6)

    static void strip(float *c, const float *a, const float *b, ptrdiff_t n, int nc) {
        float buf[(NC / 16) * PS + 16 * PREFETCH_B] __attribute__((aligned(64)));
        const int full = nc / 16, rem = nc % 16;

        for (ptrdiff_t k0 = 0; k0 < n; k0 += KC) {
            const ptrdiff_t kc = n - k0 < KC ? n - k0 : KC;
            const int add = k0 > 0;

            for (ptrdiff_t k = 0; k < kc; k++) {
                const float *s = b + (k0 + k) * n;
                const float *ahead = k + 8 < kc ? s + 8 * n : s;
                float *d = buf + k * 16;
                for (int q = 0; q < full; q++) {
                    __builtin_prefetch(ahead + q * 16, 0, 3);
                    _mm256_store_ps(d + q * PS, _mm256_loadu_ps(s + q * 16));
                    _mm256_store_ps(d + q * PS + 8, _mm256_loadu_ps(s + q * 16 + 8));
                }
                __builtin_prefetch(ahead + nc - 1, 0, 3);
                if (rem) {
                    memset(d + full * PS, 0, 16 * sizeof(float));
                    memcpy(d + full * PS, s + full * 16, rem * sizeof(float));
                }
            }

            for (ptrdiff_t i = 0; i < n;) {
                const ptrdiff_t left = n - i;
                const int m = (left >= 6 && left != 8) ? 6 : left >= 4 ? 4 : left >= 2 ? 2 : 1;
                const float *ap = a + i * n + k0;
                for (int j = 0; j < nc; j += 16) {
                    const int w = nc - j < 16 ? nc - j : 16;
                    const float *p = buf + (j / 16) * PS;
                    float *cp = c + i * n + j;
                    if (m == 6) tile6(cp, ap, p, n, kc, w, add);
                    else if (m == 4) tile4(cp, ap, p, n, kc, w, add);
                    else if (m == 2) tile2(cp, ap, p, n, kc, w, add);
                    else tile1(cp, ap, p, n, kc, w, add);
                }
                i += m;
            }
        }
    }

    void matmul(float *c, const float *a, const float *b, int n) {
        const int strips = (n + NC - 1) / NC;
    #if DYNAMIC
    #pragma omp parallel for schedule(dynamic, 1) if (strips > 1)
    #else
    #pragma omp parallel for schedule(static) if (strips > 1)
    #endif
        for (int s = 0; s < strips; s++) {
            const int j = s * NC;
            strip(c + j, a, b + j, n, n - j < NC ? n - j : NC);
        }
    }
    ```

    ```json
    {"knobs": {"NC": [32, 64, 128, 256], "UNROLL": [2, 4, 8], "DYNAMIC": [0, 1], "PREFETCH_B": [0, 8]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 181.3114945809998
