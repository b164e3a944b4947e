version: 1
ended: 1798210073.2583406
request:
  place:
    kernel: matmul
    stage: explicit
    round: 4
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

      This is explicit-3, the version to improve:

      ```c
      #include <immintrin.h>
      #include <omp.h>
      #include <stddef.h>
      #include <stdlib.h>

      #ifndef KC
      #define KC 512
      #endif
      #ifndef NC
      #define NC 64 /* multiple of 16 */
      #endif
      #ifndef MC
      #define MC 24 /* rows claimed at a time; best as a multiple of 6 */
      #endif
      #ifndef UNROLL
      #define UNROLL 4
      #endif
      #ifndef STEAL
      #define STEAL 1 /* help other threads after finishing one's own blocks */
      #endif
      #ifndef STEAL_ROWS
      #define STEAL_ROWS 72 /* unclaimed rows that make repacking worthwhile */
      #endif
      #ifndef SERIAL_MAX
      #define SERIAL_MAX 96
      #endif

      #define PAD 16 /* ints between counters: one cache line each */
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
      block(float *c, const float *a, const float *pack, size_t n, size_t rows,
            int kc, int nc, int add) {
          size_t i = 0;
          /* The last 8 rows go as 4 + 4, which keeps the FMA units busy. */
          for (; i + 6 <= rows && rows - i != 8; i += 6)
              strip(6, c + i * n, a + i * n, pack, n, kc, nc, add);
          for (; i + 4 <= rows; i += 4)
              strip(4, c + i * n, a + i * n, pack, n, kc, nc, add);
          if (i + 2 <= rows) {
              strip(2, c + i * n, a + i * n, pack, n, kc, nc, add);
              i += 2;
          }
          if (i < rows) strip(1, c + i * n, a + i * n, pack, n, kc, nc, add);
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

      /* Used only when memory runs out. */
      static __attribute__((noinline, cold)) void
      plain(float *c, const float *a, const float *b, size_t n, size_t rows,
            size_t cols) {
          for (size_t i = 0; i < rows; i++)
              for (size_t j = 0; j < cols; j++) {
                  float sum = 0;
                  for (size_t k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
                  c[i * n + j] = sum;
              }
      }

      static void worker(float *c, const float *a, const float *b, int n, int *next,
                         int id, int threads) {
          const size_t ld = (size_t)n;
          const int blocks = (n + NC - 1) / NC;
          const int chunks = n >= MC ? n / MC : 1; /* the last takes the remainder */
          const int first = (int)((size_t)blocks * id / threads);
          const int own = (int)((size_t)blocks * (id + 1) / threads) - first;
          const int visits = STEAL ? blocks : own;

          void *raw = malloc(sizeof(float) * ld * NC + 64);
          float *pack = (float *)(((size_t)raw + 63) & ~(size_t)63);

          for (int v = 0; v < visits; v++) {
              /* Own blocks forwards, then the other threads' blocks backwards. */
              const int jb =
                  v < own ? first + v : (first + blocks - 1 - (v - own)) % blocks;
              int *counter = next + (size_t)jb * PAD;
              const int left = chunks - __atomic_load_n(counter, __ATOMIC_RELAXED);
              if (left <= 0) continue;
              /* The owner always drains its block, so a helper may skip it. */
              if (v >= own && left * MC < STEAL_ROWS) continue;

              const int j = jb * NC;
              const int nc = n - j < NC ? n - j : NC;
              if (raw)
                  for (int k = 0; k < n; k += KC)
                      pack_b(pack + (size_t)k * NC, b + k * ld + j, ld,
                             n - k < KC ? n - k : KC, nc);

              for (;;) {
                  const int t = __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
                  if (t >= chunks) break;
                  const size_t i = (size_t)t * MC;
                  const size_t rows = t == chunks - 1 ? ld - i : (size_t)MC;
                  if (raw) {
                      for (int k = 0; k < n; k += KC)
                          block(c + i * ld + j, a + i * ld + k,
                                pack + (size_t)k * NC, ld, rows,
                                n - k < KC ? n - k : KC, nc, k > 0);
                  } else {
                      plain(c + i * ld + j, a + i * ld, b + j, ld, rows, (size_t)nc);
                  }
              }
          }
          free(raw);
      }

      void matmul(float *c, const float *a, const float *b, int n) {
          if (n <= 0) return;
          const size_t ld = (size_t)n;
          int *next = (int *)calloc((ld + NC - 1) / NC * PAD, sizeof(int));
          if (!next) {
              plain(c, a, b, ld, ld, ld);
              return;
          }
          if (n <= SERIAL_MAX) {
              worker(c, a, b, n, next, 0, 1);
          } else {
      #pragma omp parallel
              {
                  worker(c, a, b, n, next, omp_get_thread_num(),
                         omp_get_num_threads());
              }
          }
          free(next);
      }
      ```

      It takes 1.7 ms. Touching each argument once in that time is 1.85 GB/s; a plain copy of as much data reaches 15.2 GB/s here.

      The best time in ms at each value of each knob:
      - KC: 256 -> 1.72, 512 -> 1.7
      - NC: 64 -> 1.7, 128 -> 1.7
      - MC: 12 -> 1.7, 24 -> 1.7, 48 -> 1.72
      - UNROLL: 4 -> 1.7, 8 -> 1.72
      - STEAL: 0 -> 1.75, 1 -> 1.7

      The compiler's remarks:
      line 45: loop vectorized using 32 byte vectors
      line 109: loop vectorized using 32 byte vectors

      ## Tried so far

      ### explicit-1, from original
      I tiled the product so that each thread packs a KC x NC block of b into sequential, L2-resident panels and sweeps them with a 6x16 AVX2/FMA register kernel while the current rows of a stay in L1.
      Outcome: 48 configurations, best 2.32 ms, 135.05x (97.38 to 187.29) against original: confirmed

      ### explicit-2, from explicit-1
      I made the 12-accumulator AVX2/FMA tile selectable between 6x16 and 4x24 (fewer loads per FMA), reshaped the row and column remainders so that they keep at least 8 independent accumulators at the timed size, and added optional prefetching of the next rows of a.
      Outcome: 40 configurations, best 2.11 ms, 1.01x (0.94 to 1.09) against explicit-1: no confirmed gain

      ### explicit-3, from explicit-1
      I replaced the fixed split with work sharing whose only barrier is the final join: each thread packs its own full-depth column blocks of b, claims their row chunks through atomic counters and then helps with other threads' unfinished blocks, while small inputs stay serial.
      Outcome: 48 configurations, best 1.7 ms, 1.13x (1.03 to 1.23) against explicit-1: confirmed


      ## Task

      Remove whatever the measurements show still limits the kernel, and widen knobs whose best value lies at an end.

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
  parent: explicit-3
reply:
  text: |
    Since the kernel is already close to FMA peak, I targeted the remaining memory stalls with optional prefetching (the next rows of a spread evenly through the FMA loop, the packed panel, and the strided rows of b during packing), removed depth blocking because full depth was best, and moved small scratch buffers to the stack.

    ```c
    #include <immintrin.h>
    #include <omp.h>
    #include <stddef.h>
    #include <stdlib.h>

    #ifndef NC
    #define NC 64 /* multiple of 16 */
    #endif
    #ifndef MC
    #define MC 24 /* rows claimed at a time; best as a multiple of 6 */
    #endif
    #ifndef UNROLL
    #define UNROLL 4
    #endif
    #ifndef PFA
    #define PFA 1 /* prefetch the next six rows of a */
    #endif
    #ifndef PFB
    #define PFB 0 /* prefetch distance in the packed panel, in rows; 0 = off */
    #endif
    #ifndef PFP
    #define PFP 8 /* prefetch distance while packing, in rows; 0 = off */
    #endif
    #ifndef STEAL_ROWS
    #define STEAL_ROWS 72 /* unclaimed rows that make repacking worthwhile */
    #endif
    #ifndef SERIAL_MAX
    #define SERIAL_MAX 96
    #endif

    #define PAD 16            /* ints between counters: one cache line each */
    #define STACK_FLOATS 32768 /* largest packed block kept on the stack */
    #define STACK_BLOCKS 32
    #define PRAGMA_(x) _Pragma(#x)
    #define UNROLL_BY(x) PRAGMA_(GCC unroll x)
    #define ROWS(F) F(0) F(1) F(2) F(3) F(4) F(5)

    static inline __attribute__((always_inline)) void
    put_row(float *c, __m256 lo, __m256 hi, int w) {
        if (__builtin_expect(w >= 16, 1)) {
            _mm256_storeu_ps(c, lo);
            _mm256_storeu_ps(c + 8, hi);
        } else {
            float t[16];
            _mm256_storeu_ps(t, lo);
            _mm256_storeu_ps(t + 8, hi);
            for (int j = 0; j < w; j++) c[j] = t[j];
        }
    }

    #define INIT(r)                                                   \
        __m256 lo##r = _mm256_setzero_ps(), hi##r = lo##r;            \
        if (r < m) {                                                  \
            __builtin_prefetch(c + r * n + j, 1);                     \
            __builtin_prefetch(c + r * n + j + (w < 16 ? w - 1 : 15), 1); \
        }
    #define STEP(r)                                   \
        if (r < m) {                                  \
            __m256 x = _mm256_set1_ps(a[r * n + kk]); \
            lo##r = _mm256_fmadd_ps(x, b0, lo##r);    \
            hi##r = _mm256_fmadd_ps(x, b1, hi##r);    \
        }
    #define SAVE(r) \
        if (r < m) put_row(c + r * n + j, lo##r, hi##r, w);

    /* m rows of a times one packed block of b; m is a compile-time constant.
       Over a full block, pf advances through at most six rows of a. */
    static inline __attribute__((always_inline)) void
    strip(const int m, float *c, const float *a, const float *pack, size_t n,
          int nc, const char *pf) {
        const size_t whole = n - n % UNROLL;
        for (int j = 0; j < nc; j += 16) {
            const float *p = pack + (size_t)j * n;
            const int w = nc - j;
            ROWS(INIT)
            for (size_t k = 0; k < whole; k += UNROLL) {
                if (PFA && m == 6) {
                    __builtin_prefetch(pf, 0, 2);
                    pf += 24 * UNROLL / (NC / 16);
                }
                UNROLL_BY(UNROLL)
                for (size_t u = 0; u < UNROLL; u++) {
                    const size_t kk = k + u;
                    if (PFB) __builtin_prefetch(p + (u + PFB) * 16, 0, 3);
                    __m256 b0 = _mm256_load_ps(p + u * 16);
                    __m256 b1 = _mm256_load_ps(p + u * 16 + 8);
                    ROWS(STEP)
                }
                p += 16 * UNROLL;
            }
            UNROLL_BY(1)
            for (size_t kk = whole; kk < n; kk++) {
                __m256 b0 = _mm256_load_ps(p);
                __m256 b1 = _mm256_load_ps(p + 8);
                p += 16;
                ROWS(STEP)
            }
            ROWS(SAVE)
        }
    }

    /* avail is the number of rows from a to the end of the matrix. */
    static __attribute__((noinline)) void
    block(float *c, const float *a, const float *pack, size_t n, size_t rows,
          size_t avail, int nc) {
        size_t i = 0;
        /* The last 8 rows go as 4 + 4, which keeps the FMA units busy. */
        for (; i + 6 <= rows && rows - i != 8; i += 6) {
            const size_t ahead = i + 12 <= avail ? i + 6 : avail - 6;
            strip(6, c + i * n, a + i * n, pack, n, nc,
                  (const char *)(a + ahead * n));
        }
        for (; i + 4 <= rows; i += 4)
            strip(4, c + i * n, a + i * n, pack, n, nc, NULL);
        if (i + 2 <= rows) {
            strip(2, c + i * n, a + i * n, pack, n, nc, NULL);
            i += 2;
        }
        if (i < rows) strip(1, c + i * n, a + i * n, pack, n, nc, NULL);
    }

    /* Copy an n x nc block of b into zero-padded panels 16 columns wide. */
    static void pack_b(float *pack, const float *b, size_t n, int nc) {
        for (size_t k0 = 0; k0 < n; k0 += 4) {
            const size_t k1 = k0 + 4 < n ? k0 + 4 : n;
            if (PFP && k1 + PFP <= n)
                for (size_t k = k0; k < k1; k++) {
                    const float *s = b + (k + PFP) * n;
                    for (int j = 0; j < nc; j += 16) __builtin_prefetch(s + j);
                    __builtin_prefetch(s + nc - 1);
                }
            for (int j = 0; j < nc; j += 16) {
                const int w = nc - j;
                for (size_t k = k0; k < k1; k++) {
                    const float *s = b + k * n + j;
                    float *d = pack + (size_t)j * n + k * 16;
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

    /* Used only when memory runs out. */
    static __attribute__((noinline, cold)) void
    plain(float *c, const float *a, const float *b, size_t n, size_t rows,
          size_t cols) {
        for (size_t i = 0; i < rows; i++)
            for (size_t j = 0; j < cols; j++) {
                float sum = 0;
                for (size_t k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
                c[i * n + j] = sum;
            }
    }

    static __attribute__((noinline)) void
    worker(float *c, const float *a, const float *b, int n, int *next, int id,
           int threads) {
        const size_t ld = (size_t)n;
        const int blocks = (n + NC - 1) / NC;
        const int chunks = n >= MC ? n / MC : 1; /* the last takes the remainder */
        const int first = (int)((size_t)blocks * id / threads);
        const int own = (int)((size_t)blocks * (id + 1) / threads) - first;

        float local[STACK_FLOATS + PFB * 16] __attribute__((aligned(64)));
        float *pack = local;
        void *raw = NULL;
        if (ld * NC > STACK_FLOATS) {
            raw = malloc(sizeof(float) * (ld * NC + PFB * 16) + 64);
            pack = raw ? (float *)(((size_t)raw + 63) & ~(size_t)63) : NULL;
        }

        for (int v = 0; v < blocks; v++) {
            /* Own blocks forwards, then the other threads' blocks backwards. */
            const int jb =
                v < own ? first + v : (first + blocks - 1 - (v - own)) % blocks;
            int *counter = next + (size_t)jb * PAD;
            const int left = chunks - __atomic_load_n(counter, __ATOMIC_RELAXED);
            if (left <= 0) continue;
            /* The owner always drains its block, so a helper may skip it. */
            if (v >= own && left * MC < STEAL_ROWS) continue;

            const int j = jb * NC;
            const int nc = n - j < NC ? n - j : NC;
            if (pack) pack_b(pack, b + j, ld, nc);

            for (;;) {
                const int t = __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
                if (t >= chunks) break;
                const size_t i = (size_t)t * MC;
                const size_t rows = t == chunks - 1 ? ld - i : (size_t)MC;
                if (pack)
                    block(c + i * ld + j, a + i * ld, pack, ld, rows, ld - i, nc);
                else
                    plain(c + i * ld + j, a + i * ld, b + j, ld, rows, (size_t)nc);
            }
        }
        free(raw);
    }

    void matmul(float *c, const float *a, const float *b, int n) {
        if (n <= 0) return;
        const size_t ld = (size_t)n;
        const size_t blocks = (ld + NC - 1) / NC;
        int counters[STACK_BLOCKS * PAD] __attribute__((aligned(64)));
        int *next = counters;
        int *heap = NULL;
        if (blocks > STACK_BLOCKS) {
            next = heap = (int *)malloc(blocks * PAD * sizeof(int));
            if (!heap) {
                plain(c, a, b, ld, ld, ld);
                return;
            }
        }
        for (size_t i = 0; i < blocks; i++) next[i * PAD] = 0;

        if (n <= SERIAL_MAX) {
            worker(c, a, b, n, next, 0, 1);
        } else {
    #pragma omp parallel
            {
                worker(c, a, b, n, next, omp_get_thread_num(),
                       omp_get_num_threads());
            }
        }
        free(heap);
    }
    ```

    ```json
    {"knobs": {"NC": [32, 64, 128], "UNROLL": [2, 4], "PFA": [0, 1], "PFB": [0, 8], "PFP": [0, 8]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 271.4146480419995
