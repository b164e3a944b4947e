version: 1
ended: 1798209541.285532
request:
  place:
    kernel: matmul
    stage: explicit
    round: 2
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
      The original takes 303 ms.
      The original is the specification:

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

      This is explicit-1, the version to improve:

      ```c
      #include <immintrin.h>
      #include <stddef.h>
      #include <stdlib.h>

      #ifndef KC
      #define KC 256
      #endif
      #ifndef NC
      #define NC 128 /* multiple of 16 */
      #endif
      #ifndef MR
      #define MR 6 /* 1..6 */
      #endif
      #ifndef UNROLL
      #define UNROLL 4
      #endif

      #define PRAGMA_(x) _Pragma(#x)
      #define UNROLL_BY(x) PRAGMA_(GCC unroll x)
      #define ROWS(F) F(0) F(1) F(2) F(3) F(4) F(5)

      static inline void put_row(float *c, __m256 lo, __m256 hi, int w, int add) {
          if (__builtin_expect(w >= 16, 1)) {
              if (add) {
                  lo = _mm256_add_ps(lo, _mm256_loadu_ps(c));
                  hi = _mm256_add_ps(hi, _mm256_loadu_ps(c + 8));
              }
              _mm256_storeu_ps(c, lo);
              _mm256_storeu_ps(c + 8, hi);
          } else {
              float t[16];
              _mm256_storeu_ps(t, lo);
              _mm256_storeu_ps(t + 8, hi);
              for (int j = 0; j < w; j++) c[j] = add ? c[j] + t[j] : t[j];
          }
      }

      #define INIT(r)                                        \
          __m256 lo##r = _mm256_setzero_ps(), hi##r = lo##r; \
          if (r < m) __builtin_prefetch(c + r * n + j + (w < 16 ? w - 1 : 15), 1);
      #define STEP(r)                                  \
          if (r < m) {                                 \
              __m256 x = _mm256_set1_ps(a[r * n + k]); \
              lo##r = _mm256_fmadd_ps(x, b0, lo##r);   \
              hi##r = _mm256_fmadd_ps(x, b1, hi##r);   \
          }
      #define SAVE(r) \
          if (r < m) put_row(c + r * n + j, lo##r, hi##r, w, add);

      /* m rows of a times one packed block of b; m is a compile-time constant. */
      static inline __attribute__((always_inline)) void
      strip(const int m, float *c, const float *a, const float *pack, size_t n,
            int kc, int nc, int add) {
          for (int j = 0; j < nc; j += 16) {
              const float *p = pack + (size_t)j * kc;
              const int w = nc - j;
              ROWS(INIT)
              UNROLL_BY(UNROLL)
              for (size_t k = 0; k < (size_t)kc; k++) {
                  __m256 b0 = _mm256_load_ps(p);
                  __m256 b1 = _mm256_load_ps(p + 8);
                  p += 16;
                  ROWS(STEP)
              }
              ROWS(SAVE)
          }
      }

      static __attribute__((noinline)) void
      block(float *c, const float *a, const float *pack, size_t n, int kc, int nc,
            int add) {
          size_t i = 0;
          for (; i + MR <= n; i += MR)
              strip(MR, c + i * n, a + i * n, pack, n, kc, nc, add);
          for (; i + 2 <= n; i += 2)
              strip(2, c + i * n, a + i * n, pack, n, kc, nc, add);
          if (i < n) strip(1, c + i * n, a + i * n, pack, n, kc, nc, add);
      }

      /* Copy a kc x nc block of b into zero-padded panels 16 columns wide. */
      static void pack_b(float *pack, const float *b, size_t n, int kc, int nc) {
          for (int k0 = 0; k0 < kc; k0 += 8) {
              const int k1 = k0 + 8 < kc ? k0 + 8 : kc;
              for (int j = 0; j < nc; j += 16) {
                  const int w = nc - j;
                  for (int k = k0; k < k1; k++) {
                      const float *s = b + k * n + j;
                      float *d = pack + (size_t)j * kc + (size_t)k * 16;
                      if (w >= 16) {
                          _mm256_store_ps(d, _mm256_loadu_ps(s));
                          _mm256_store_ps(d + 8, _mm256_loadu_ps(s + 8));
                      } else {
                          for (int t = 0; t < w; t++) d[t] = s[t];
                          for (int t = w; t < 16; t++) d[t] = 0.0f;
                      }
                  }
              }
          }
      }

      void matmul(float *c, const float *a, const float *b, int n) {
          if (n <= 0) return;
          const size_t ld = (size_t)n;
      #pragma omp parallel if (n > NC)
          {
              void *raw = malloc(sizeof(float) * KC * NC + 64);
              float *pack = (float *)(((size_t)raw + 63) & ~(size_t)63);
      #pragma omp for schedule(static) nowait
              for (int j = 0; j < n; j += NC) {
                  const int nc = n - j < NC ? n - j : NC;
                  if (raw) {
                      for (int k = 0; k < n; k += KC) {
                          const int kc = n - k < KC ? n - k : KC;
                          pack_b(pack, b + k * ld + j, ld, kc, nc);
                          block(c + j, a + k, pack, ld, kc, nc, k > 0);
                      }
                  } else { /* out of memory: no packing */
                      for (size_t i = 0; i < ld; i++)
                          for (int t = j; t < j + nc; t++) {
                              float sum = 0;
                              for (size_t k = 0; k < ld; k++)
                                  sum += a[i * ld + k] * b[k * ld + t];
                              c[i * ld + t] = sum;
                          }
                  }
              }
              free(raw);
          }
      }
      ```

      It takes 2.32 ms. Touching each argument once in that time is 1.36 GB/s; a plain copy of as much data reaches 15.2 GB/s here.

      The best time in ms at each value of each knob:
      - KC: 128 -> 2.55, 256 -> 2.32, 512 -> 2.37
      - NC: 64 -> 2.39, 128 -> 2.32, 256 -> 2.55
      - MR: 4 -> 2.48, 6 -> 2.32
      - UNROLL: 1 -> 2.46, 2 -> 2.37, 4 -> 2.32

      The compiler's remarks:
      line 34: loop vectorized using 32 byte vectors
      line 93: loop vectorized using 32 byte vectors
      line 121: loop vectorized using 8 byte vectors

      ## Tried so far

      ### explicit-1, from original
      I tiled the product so that each thread packs a KC x NC block of b into sequential, L2-resident panels and sweeps them with a 6x16 AVX2/FMA register kernel while the current rows of a stay in L1.
      Outcome: 48 configurations, best 2.32 ms, 135.05x (97.38 to 187.29) against original: confirmed


      ## Task

      Vectorise the innermost work, with enough independent accumulators in registers to hide latency.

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
  parent: explicit-1
reply:
  text: |
    I made the 12-accumulator AVX2/FMA tile selectable between 6x16 and 4x24 (fewer loads per FMA), reshaped the row and column remainders so that they keep at least 8 independent accumulators at the timed size, and added optional prefetching of the next rows of a.

    ```c
    #include <immintrin.h>
    #include <stddef.h>
    #include <stdlib.h>

    #ifndef KC
    #define KC 256
    #endif
    #ifndef NC
    #define NC 128 /* multiple of 16 */
    #endif
    #ifndef NV
    #define NV 2 /* vectors per tile row: 2 gives 6x16, 3 gives 4x24 */
    #endif
    #ifndef UNROLL
    #define UNROLL 4
    #endif
    #ifndef PREFETCH_A
    #define PREFETCH_A 1
    #endif

    #define MR (12 / NV)
    #define INLINE static inline __attribute__((always_inline))
    #define PRAGMA_(x) _Pragma(#x)
    #define UNROLL_BY(x) PRAGMA_(GCC unroll x)
    #define ROWS(F) F(0) F(1) F(2) F(3) F(4) F(5)

    /* Width of the next panel when `left` columns remain. */
    INLINE int panel_width(int left) {
        return (NV == 3 && left > 16 && left != 32) ? 24 : 16;
    }

    /* Mask of the first w lanes; w may be negative or above 8. */
    INLINE __m256i lanes(int w) {
        return _mm256_cmpgt_epi32(_mm256_set1_epi32(w),
                                  _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    }

    INLINE void put(float *c, __m256 x, int add) {
        if (add) x = _mm256_add_ps(x, _mm256_loadu_ps(c));
        _mm256_storeu_ps(c, x);
    }

    #define INIT(r)                                                 \
        __m256 s##r = _mm256_setzero_ps(), t##r = s##r, u##r = s##r; \
        if (r < m) {                                                \
            __builtin_prefetch(c + r * ldc, 1);                     \
            __builtin_prefetch(c + r * ldc + 8 * v - 1, 1);         \
        }
    #define STEP(r)                                          \
        if (r < m) {                                         \
            __m256 x = _mm256_set1_ps(a[r * n + k]);         \
            s##r = _mm256_fmadd_ps(x, b0, s##r);             \
            t##r = _mm256_fmadd_ps(x, b1, t##r);             \
            if (v == 3) u##r = _mm256_fmadd_ps(x, b2, u##r); \
        }
    #define SAVE(r)                                       \
        if (r < m) {                                      \
            put(c + r * ldc, s##r, add);                  \
            put(c + r * ldc + 8, t##r, add);              \
            if (v == 3) put(c + r * ldc + 16, u##r, add); \
        }

    /* m rows by v vectors; m and v are compile-time constants. */
    INLINE void tile(const int m, const int v, float *c, size_t ldc,
                     const float *a, size_t n, const float *p, size_t kc, int add) {
        ROWS(INIT)
        UNROLL_BY(UNROLL)
        for (size_t k = 0; k < kc; k++) {
            __m256 b0 = _mm256_load_ps(p);
            __m256 b1 = _mm256_load_ps(p + 8);
            __m256 b2 = v == 3 ? _mm256_load_ps(p + 16) : b1;
            p += 8 * v;
            ROWS(STEP)
        }
        ROWS(SAVE)
    }

    /* Each shape is a separate function, so it has all the registers to itself. */
    typedef void kernel(float *, size_t, const float *, size_t, const float *,
                        size_t, int);
    #define KERNEL(name, m, v)                                              \
        static __attribute__((noinline)) void name(                         \
            float *c, size_t ldc, const float *a, size_t n, const float *p, \
            size_t kc, int add) {                                           \
            tile(m, v, c, ldc, a, n, p, kc, add);                           \
        }
    KERNEL(k6x16, 6, 2)
    KERNEL(k4x16, 4, 2)
    KERNEL(k1x16, 1, 2)
    KERNEL(k4x24, 4, 3)
    KERNEL(k1x24, 1, 3)

    /* m rows of a times one packed block; `next` more rows follow them. */
    INLINE void strip(const int m, kernel *narrow, kernel *wide, float *c,
                      const float *a, const float *pack, size_t n, int kc, int nc,
                      int add, int next) {
        const int tiles = (nc + 8 * NV - 1) / (8 * NV);
        const int share = ((kc + 15) / 16 + tiles - 1) / tiles;
        int ahead = 0;
        for (int j = 0; j < nc;) {
            const int w = nc - j, pw = panel_width(w);
            const float *p = pack + (size_t)j * kc;
            kernel *f = pw == 24 ? wide : narrow;
            if (PREFETCH_A)
                for (int q = 0; q < share && ahead < kc; q++, ahead += 16)
                    for (int r = 0; r < next; r++)
                        __builtin_prefetch(a + (m + r) * n + ahead, 0, 2);
            if (__builtin_expect(w >= pw, 1)) {
                f(c + j, n, a, n, p, kc, add);
            } else {
                float tmp[6 * 24];
                f(tmp, 24, a, n, p, kc, 0);
                for (int r = 0; r < m; r++) {
                    float *d = c + r * n + j;
                    for (int t = 0; t < w; t++)
                        d[t] = add ? d[t] + tmp[r * 24 + t] : tmp[r * 24 + t];
                }
            }
            j += pw;
        }
    }

    static __attribute__((noinline)) void
    block(float *c, const float *a, const float *pack, size_t n, int kc, int nc,
          int add) {
        size_t i = 0;
        if (NV == 2) /* finish 8 or 9 rows as 4 + 4 rather than 6 + 2 */
            for (; i + 6 <= n && n - i != 8 && n - i != 9; i += 6)
                strip(6, k6x16, k6x16, c + i * n, a + i * n, pack, n, kc, nc, add,
                      i + 12 <= n ? 6 : 0);
        for (; i + 4 <= n; i += 4)
            strip(4, k4x16, k4x24, c + i * n, a + i * n, pack, n, kc, nc, add,
                  i + 8 <= n ? 4 : 0);
        for (; i < n; i++)
            strip(1, k1x16, k1x24, c + i * n, a + i * n, pack, n, kc, nc, add, 0);
    }

    /* Copy a kc x nc block of b into zero-padded panels. */
    static void pack_b(float *pack, const float *b, size_t n, int kc, int nc) {
        for (int k0 = 0; k0 < kc; k0 += 8) {
            const int k1 = k0 + 8 < kc ? k0 + 8 : kc;
            for (int j = 0; j < nc;) {
                const int w = nc - j, pw = panel_width(w);
                for (int k = k0; k < k1; k++) {
                    const float *s = b + k * n + j;
                    float *d = pack + (size_t)j * kc + (size_t)k * pw;
                    if (w >= pw) {
                        _mm256_store_ps(d, _mm256_loadu_ps(s));
                        _mm256_store_ps(d + 8, _mm256_loadu_ps(s + 8));
                        if (pw == 24)
                            _mm256_store_ps(d + 16, _mm256_loadu_ps(s + 16));
                    } else {
                        for (int t = 0; t < w; t++) d[t] = s[t];
                        for (int t = w; t < pw; t++) d[t] = 0.0f;
                    }
                }
                j += pw;
            }
        }
    }

    void matmul(float *c, const float *a, const float *b, int n) {
        if (n <= 0) return;
        const size_t ld = (size_t)n;
    #pragma omp parallel if (n > NC)
        {
            void *raw = malloc(sizeof(float) * KC * (NC + 24) + 64);
            float *pack = (float *)(((size_t)raw + 63) & ~(size_t)63);
    #pragma omp for schedule(static) nowait
            for (int j = 0; j < n; j += NC) {
                const int nc = n - j < NC ? n - j : NC;
                if (raw) {
                    for (int k = 0; k < n; k += KC) {
                        const int kc = n - k < KC ? n - k : KC;
                        pack_b(pack, b + k * ld + j, ld, kc, nc);
                        block(c + j, a + k, pack, ld, kc, nc, k > 0);
                    }
                } else { /* out of memory: no packing */
                    for (size_t i = 0; i < ld; i++)
                        for (int t = j; t < j + nc; t++) {
                            float sum = 0;
                            for (size_t k = 0; k < ld; k++)
                                sum += a[i * ld + k] * b[k * ld + t];
                            c[i * ld + t] = sum;
                        }
                }
            }
            free(raw);
        }
    }
    ```

    ```json
    {"knobs": {"KC": [256, 512], "NC": [64, 128, 256], "NV": [2, 3], "UNROLL": [4, 8], "PREFETCH_A": [0, 1]}, "restrictions": ["KC * NC <= 65536"]}
    ```
  model: command:relay
  seconds: 311.3815159159999
