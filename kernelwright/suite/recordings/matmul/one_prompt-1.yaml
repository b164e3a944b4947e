version: 1
ended: 1798208080.4427183
request:
  place:
    kernel: matmul
    stage: one_prompt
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
      The original takes 296 ms.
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

      It takes 296 ms. Touching each argument once in that time is 0.0106 GB/s; a plain copy of as much data reaches 49.1 GB/s here.

      The compiler's remarks:
      line 6: loop vectorized using 8 byte vectors

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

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
    I replaced the naive loops with a cache-blocked 6x16 AVX2/FMA micro-kernel, in which each OpenMP thread packs its own L2-sized block of b and reads a in place (not compiled or timed here).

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
    #ifndef PREFETCH
    #define PREFETCH 1
    #endif

    // Floats between packed panels; the extra line spreads them over cache sets.
    #define PANEL (KC * 16 + 16)

    #define ROWS(X) X(0) X(1) X(2) X(3) X(4) X(5)

    #define DECL(r)                                                    \
        __m256 l##r = _mm256_setzero_ps(), h##r = _mm256_setzero_ps(); \
        if (r < mr && acc) {                                           \
            l##r = _mm256_loadu_ps(c + r * ldc);                       \
            h##r = _mm256_loadu_ps(c + r * ldc + 8);                   \
        }

    #define MADD(r)                                  \
        if (r < mr) {                                \
            __m256 x = _mm256_set1_ps(a[r * lda]);   \
            l##r = _mm256_fmadd_ps(x, b0, l##r);     \
            h##r = _mm256_fmadd_ps(x, b1, h##r);     \
        }

    #define SAVE(r)                                  \
        if (r < mr) {                                \
            _mm256_storeu_ps(c + r * ldc, l##r);     \
            _mm256_storeu_ps(c + r * ldc + 8, h##r); \
        }

    #define STEP                                     \
        {                                            \
            __m256 b0 = _mm256_load_ps(b);           \
            __m256 b1 = _mm256_load_ps(b + 8);       \
            ROWS(MADD)                               \
            a++;                                     \
            b += 16;                                 \
        }

    static inline __attribute__((always_inline)) void
    tile(const int mr, float *c, ptrdiff_t ldc, const float *a, ptrdiff_t lda,
         const float *b, int kc, int acc, const float *pf) {
        ROWS(DECL)
        for (int k = kc / UNROLL; k > 0; k--) {
    #if PREFETCH
            __builtin_prefetch(pf, 0, 2);
            pf += UNROLL;
    #endif
    #pragma GCC unroll 8
            for (int u = 0; u < UNROLL; u++) STEP
        }
    #pragma GCC unroll 1
        for (int k = kc % UNROLL; k > 0; k--) STEP
        ROWS(SAVE)
        (void)pf;
    }

    typedef void (*kernel_fn)(float *, ptrdiff_t, const float *, ptrdiff_t,
                              const float *, int, int, const float *);

    #define KERNEL(m)                                                       \
        static void kernel##m(float *c, ptrdiff_t ldc, const float *a,      \
                              ptrdiff_t lda, const float *b, int kc,        \
                              int acc, const float *pf) {                   \
            if (lda == 512) /* constant offsets for a common stride */      \
                tile(m, c, ldc, a, 512, b, kc, acc, pf);                    \
            else                                                            \
                tile(m, c, ldc, a, lda, b, kc, acc, pf);                    \
        }
    KERNEL(1)
    KERNEL(2)
    KERNEL(3)
    KERNEL(4)
    KERNEL(5)
    KERNEL(6)

    static const kernel_fn kernels[6] = {kernel1, kernel2, kernel3,
                                         kernel4, kernel5, kernel6};

    static void pack(float *dst, const float *b, ptrdiff_t n, int kc, int nc) {
        const int full = nc / 16, rest = nc % 16;
        for (int k0 = 0; k0 < kc; k0 += 8) {
            const int k1 = k0 + 8 < kc ? k0 + 8 : kc;
            for (int p = 0; p < full; p++)
                for (int k = k0; k < k1; k++) {
                    const float *s = b + k * n + p * 16;
                    float *d = dst + p * PANEL + k * 16;
                    if (k + 8 < kc) __builtin_prefetch(s + 8 * n, 0, 2);
                    _mm256_store_ps(d, _mm256_loadu_ps(s));
                    _mm256_store_ps(d + 8, _mm256_loadu_ps(s + 8));
                }
        }
        if (rest)
            for (int k = 0; k < kc; k++) {
                float *d = dst + full * PANEL + k * 16;
                memset(d, 0, 16 * sizeof(float));
                memcpy(d, b + k * n + full * 16, rest * sizeof(float));
            }
    }

    // Computes rows [i0, i1) of nc columns; c and b point at the first column.
    static void block(float *c, const float *a, const float *b, ptrdiff_t n,
                      int i0, int i1, int nc) {
        float buf[(NC / 16) * PANEL] __attribute__((aligned(64)));
        for (int k0 = 0; k0 < n; k0 += KC) {
            const int kc = n - k0 < KC ? (int)(n - k0) : KC;
            const int acc = k0 > 0;
            pack(buf, b + k0 * n, n, kc, nc);
            for (int i = i0; i < i1;) {
                const int left = i1 - i;
                const int mr = left <= 6 ? left : left <= 8 ? 4 : 6;
                const kernel_fn f = kernels[mr - 1];
                const float *ap = a + i * n + k0;
                for (int p = 0; p * 16 < nc; p++) {
                    float *cp = c + i * n + p * 16;
                    const float *bp = buf + p * PANEL;
                    const float *pf =
                        (p < 6 && mr + p < left) ? ap + (mr + p) * n : ap;
                    const int w = nc - p * 16;
                    if (w >= 16) {
                        const int ahead = (acc && w >= 32) ? 16 : 0;
                        for (int r = 0; r < mr; r++)
                            __builtin_prefetch(cp + r * n + ahead + 15, 1, 3);
                        f(cp, n, ap, n, bp, kc, acc, pf);
                    } else {
                        float t[6 * 16] __attribute__((aligned(64))) = {0};
                        if (acc)
                            for (int r = 0; r < mr; r++)
                                memcpy(t + r * 16, cp + r * n, w * sizeof(float));
                        f(t, 16, ap, n, bp, kc, acc, pf);
                        for (int r = 0; r < mr; r++)
                            memcpy(cp + r * n, t + r * 16, w * sizeof(float));
                    }
                }
                i += mr;
            }
        }
    }

    void matmul(float *c, const float *a, const float *b, int n) {
        if (n <= 0) return;
        const int cols = (n + NC - 1) / NC;
    #pragma omp parallel if (n >= 64)
        {
            // Each thread takes an equal run of (column block, row) pairs.
            const ptrdiff_t nt = omp_get_num_threads(), id = omp_get_thread_num();
            const ptrdiff_t total = (ptrdiff_t)cols * n;
            const ptrdiff_t end = total * (id + 1) / nt;
            for (ptrdiff_t pos = total * id / nt; pos < end;) {
                const int j = (int)(pos / n) * NC, i0 = (int)(pos % n);
                const int rows = end - pos < n - i0 ? (int)(end - pos) : n - i0;
                block(c + j, a, b + j, n, i0, i0 + rows, n - j < NC ? n - j : NC);
                pos += rows;
            }
        }
    }
    ```

    ```json
    {"knobs": {"KC": [256, 512], "NC": [64, 128, 256], "UNROLL": [1, 2, 4, 8], "PREFETCH": [0, 1]}, "restrictions": ["KC * NC <= 65536"]}
    ```
  model: command:relay
  seconds: 94.3142525029998
