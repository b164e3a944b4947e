version: 1
ended: 1798208071.5178497
request:
  place:
    kernel: matmul
    stage: evolve
    round: 1
    slot: 0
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

      Make the change that you expect to gain most, whatever it takes.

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
    I replaced the naive loops with a cache-blocked 6x16 AVX2/FMA register-tile kernel in which each OpenMP thread packs and multiplies its own column panels of b.

    ```c
    #include <immintrin.h>
    #include <omp.h>
    #include <stddef.h>
    #include <string.h>

    #ifndef KC
    #define KC 512
    #endif
    #ifndef NC
    #define NC 128
    #endif
    #ifndef UNROLL
    #define UNROLL 4
    #endif
    #ifndef PREFETCH_A
    #define PREFETCH_A 0
    #endif

    #define INLINE static inline __attribute__((always_inline))
    #define ROWS(X) X(0) X(1) X(2) X(3) X(4) X(5)

    enum { K_UNROLL = UNROLL };

    // One mr x 16 tile of c; mr is a constant after inlining.
    INLINE void tile(const int mr, float *c, ptrdiff_t ldc, const float *a,
                     ptrdiff_t lda, const float *bp, ptrdiff_t kc, int acc) {
    #define INIT(r)                                               \
        __m256 l##r = _mm256_setzero_ps(), h##r = l##r;           \
        if (r < mr) {                                             \
            if (acc) {                                            \
                l##r = _mm256_loadu_ps(c + r * ldc);              \
                h##r = _mm256_loadu_ps(c + r * ldc + 8);          \
            } else {                                              \
                __builtin_prefetch(c + r * ldc, 1, 3);            \
                __builtin_prefetch(c + r * ldc + 15, 1, 3);       \
            }                                                     \
        }
    #define STEP(r)                                               \
        if (r < mr) {                                             \
            __m256 x = _mm256_set1_ps(a[r * lda + k]);            \
            l##r = _mm256_fmadd_ps(x, b0, l##r);                  \
            h##r = _mm256_fmadd_ps(x, b1, h##r);                  \
        }
    #define SAVE(r)                                               \
        if (r < mr) {                                             \
            _mm256_storeu_ps(c + r * ldc, l##r);                  \
            _mm256_storeu_ps(c + r * ldc + 8, h##r);              \
        }
        ROWS(INIT)
    #pragma GCC unroll K_UNROLL
        for (ptrdiff_t k = 0; k < kc; k++) {
            __m256 b0 = _mm256_load_ps(bp + k * 16);
            __m256 b1 = _mm256_load_ps(bp + k * 16 + 8);
            ROWS(STEP)
        }
        ROWS(SAVE)
    }

    static __attribute__((noinline)) void kernel(int mr, float *c, ptrdiff_t ldc,
                                                 const float *a, ptrdiff_t lda,
                                                 const float *bp, ptrdiff_t kc,
                                                 int acc) {
        switch (mr) {
        case 6: tile(6, c, ldc, a, lda, bp, kc, acc); break;
        case 5: tile(5, c, ldc, a, lda, bp, kc, acc); break;
        case 4: tile(4, c, ldc, a, lda, bp, kc, acc); break;
        case 3: tile(3, c, ldc, a, lda, bp, kc, acc); break;
        case 2: tile(2, c, ldc, a, lda, bp, kc, acc); break;
        default: tile(1, c, ldc, a, lda, bp, kc, acc); break;
        }
    }

    INLINE ptrdiff_t least(ptrdiff_t x, ptrdiff_t y) { return x < y ? x : y; }

    // Columns [j0, j1) of c.
    static void columns(float *c, const float *a, const float *b, ptrdiff_t n,
                        ptrdiff_t j0, ptrdiff_t j1) {
        // The extra cache line per panel avoids set conflicts while packing.
        enum { PANEL = KC * 16 + 16 };
        float pack[(NC / 16) * PANEL] __attribute__((aligned(64)));

        for (ptrdiff_t jc = j0; jc < j1; jc += NC) {
            const ptrdiff_t nc = least(NC, j1 - jc);
            const ptrdiff_t full = nc / 16, rem = nc % 16;
            for (ptrdiff_t pc = 0; pc < n; pc += KC) {
                const ptrdiff_t kc = least(KC, n - pc);
                const int acc = pc > 0;

                for (ptrdiff_t k = 0; k < kc; k++) {
                    const float *s = b + (pc + k) * n + jc;
                    const float *next = pc + k + 6 < n ? s + 6 * n : s;
                    float *d = pack + k * 16;
                    for (ptrdiff_t p = 0; p < full; p++) {
                        __builtin_prefetch(next + p * 16, 0, 3);
                        _mm256_store_ps(d + p * PANEL, _mm256_loadu_ps(s + p * 16));
                        _mm256_store_ps(d + p * PANEL + 8,
                                        _mm256_loadu_ps(s + p * 16 + 8));
                    }
                    if (rem) {
                        memset(d + full * PANEL, 0, 16 * sizeof(float));
                        memcpy(d + full * PANEL, s + full * 16, rem * sizeof(float));
                    }
                }

                for (ptrdiff_t i = 0; i < n;) {
                    // Finish with 4 + 4 rows rather than 6 + 2.
                    const int mr = n - i == 8 ? 4 : (int)least(6, n - i);
                    const float *ai = a + i * n + pc;
                    float *ci = c + i * n + jc;
                    for (ptrdiff_t p = 0; p < full; p++) {
    #if PREFETCH_A
                        if (p < 6 && i + mr + p < n)
                            for (ptrdiff_t k = 0; k < kc; k += 16)
                                __builtin_prefetch(ai + (mr + p) * n + k, 0, 2);
    #endif
                        kernel(mr, ci + p * 16, n, ai, n, pack + p * PANEL, kc, acc);
                    }
                    if (rem) {
                        float t[6 * 16] = {0};
                        float *ce = ci + full * 16;
                        if (acc)
                            for (int r = 0; r < mr; r++)
                                memcpy(t + r * 16, ce + r * n, rem * sizeof(float));
                        kernel(mr, t, 16, ai, n, pack + full * PANEL, kc, acc);
                        for (int r = 0; r < mr; r++)
                            memcpy(ce + r * n, t + r * 16, rem * sizeof(float));
                    }
                    i += mr;
                }
            }
        }
    }

    // Row-major c = a b, for square matrices.
    void matmul(float *c, const float *a, const float *b, int n) {
        if (n <= 0) return;
        const ptrdiff_t panels = ((ptrdiff_t)n + 15) / 16;
    #pragma omp parallel if (n >= 64)
        {
            const ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
            const ptrdiff_t j0 = panels * t / nt * 16;
            const ptrdiff_t j1 = least(panels * (t + 1) / nt * 16, n);
            if (j0 < j1) columns(c, a, b, n, j0, j1);
        }
    }
    ```

    ```json
    {"knobs": {"KC": [128, 256, 512], "NC": [64, 128, 256], "UNROLL": [2, 4], "PREFETCH_A": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 84.2870823129997
