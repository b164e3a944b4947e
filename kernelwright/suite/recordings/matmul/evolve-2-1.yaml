version: 1
ended: 1798208514.26677
request:
  place:
    kernel: matmul
    stage: evolve
    round: 2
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

      This is evolve-1-1, the version to improve:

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
      #define DYNAMIC 0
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

      It takes 1.78 ms. Touching each argument once in that time is 1.77 GB/s; a plain copy of as much data reaches 39.8 GB/s here.

      The best time in ms at each value of each knob:
      - NC: 32 -> 1.79, 64 -> 1.78, 128 -> 1.87, 256 -> 1.88
      - UNROLL: 2 -> 1.79, 4 -> 1.78, 8 -> 1.81
      - DYNAMIC: 0 -> 1.78, 1 -> 1.79
      - PREFETCH_B: 0 -> 1.78, 8 -> 1.79

      The compiler's remarks:
      line 37: loop vectorized using 32 byte vectors

      ## Tried so far

      ### evolve-1, from original
      I replaced the naive loops with a cache-blocked 6x16 AVX2/FMA register-tile kernel in which each OpenMP thread packs and multiplies its own column panels of b.
      Outcome: 36 configurations, best 1.8 ms, 166.82x (116.94 to 237.96) against original: confirmed

      ### evolve-1-1, from original
      I divided the work by columns instead of rows, with no shared packing or barriers between phases: each thread repacks its own full-depth strip of B into a private L2-resident buffer and streams A past it in place with a 6x16 FMA tile, so A is never copied and C is written only once at this size.
      Outcome: 48 configurations, best 1.78 ms, 0.99x (0.96 to 1.03) against evolve-1: no confirmed gain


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
  parent: evolve-1-1
reply:
  text: |
    I switched to one level of Strassen (7/8 of the FMAs, with its additions fused into packing and tile write-back), used only when a run-time heuristic finds every row of A and column of B dense, finite and similarly scaled, and falling back to the classical product otherwise to protect small results (not compiled or measured).

    ```c
    #include <immintrin.h>
    #include <math.h>
    #include <stddef.h>

    #ifndef NC
    #define NC 128 /* columns per task, a multiple of 16 */
    #endif
    #ifndef UNROLL
    #define UNROLL 4
    #endif
    #ifndef PREFETCH_A
    #define PREFETCH_A 1
    #endif
    #ifndef AHEAD
    #define AHEAD 8 /* prefetch distance in rows while packing B */
    #endif

    #define KC 256
    #define AS (KC + 16)
    #define PS (KC * 16 + 16)

    #define PRAGMA_(x) _Pragma(#x)
    #define UNROLL_BY(x) PRAGMA_(GCC unroll x)
    #define INLINE static inline __attribute__((always_inline))
    #define LD _mm256_loadu_ps

    /* Operand p + s*q; q may be null. */
    typedef struct { const float *p, *q; float s; } Src;
    /* Destination: mode 0 assigns, 1 adds, -1 subtracts; p may be null. */
    typedef struct { float *p; int mode; } Dst;

    INLINE void combine(float *d, Src x, ptrdiff_t off, int len) {
        const float *p = x.p + off;
        int k = 0;
        if (x.q) {
            const float *q = x.q + off;
            const __m256 s = _mm256_set1_ps(x.s);
            UNROLL_BY(4)
            for (; k + 8 <= len; k += 8)
                _mm256_store_ps(d + k, _mm256_fmadd_ps(s, LD(q + k), LD(p + k)));
            for (; k < len; k++) d[k] = p[k] + x.s * q[k];
        } else {
            UNROLL_BY(4)
            for (; k + 8 <= len; k += 8) _mm256_store_ps(d + k, LD(p + k));
            for (; k < len; k++) d[k] = p[k];
        }
    }

    INLINE void put(float *c, __m256 x, __m256 y, int mode) {
        if (mode > 0) {
            x = _mm256_add_ps(LD(c), x);
            y = _mm256_add_ps(LD(c + 8), y);
        } else if (mode < 0) {
            x = _mm256_sub_ps(LD(c), x);
            y = _mm256_sub_ps(LD(c + 8), y);
        }
        _mm256_storeu_ps(c, x);
        _mm256_storeu_ps(c + 8, y);
    }

    #define ROWS(F) F(0) F(1) F(2) F(3) F(4) F(5)
    #define INIT(r) __m256 x##r = _mm256_setzero_ps(), y##r = x##r;
    #define STEP(r)                                     \
        if (r < m) {                                    \
            __m256 v = _mm256_set1_ps(a[r * AS]);       \
            x##r = _mm256_fmadd_ps(v, b0, x##r);        \
            y##r = _mm256_fmadd_ps(v, b1, y##r);        \
        }
    #define KSTEP                                       \
        {                                               \
            __m256 b0 = _mm256_load_ps(p);              \
            __m256 b1 = _mm256_load_ps(p + 8);          \
            ROWS(STEP)                                  \
            p += 16;                                    \
            a++;                                        \
        }
    #define SAVE(r) if (r < m) put(c + r * n, x##r, y##r, mode);

    #define DEFINE_TILE(M)                                                    \
        static __attribute__((noinline)) void tile##M(                        \
            const float *a, const float *p, int kc, const Dst *d,             \
            ptrdiff_t off, ptrdiff_t n, const float *f0, const float *f1) {   \
            const int m = M;                                                  \
            for (int t = 0; t < 2; t++)                                       \
                if (d[t].p)                                                   \
                    for (int r = 0; r < m; r++) {                             \
                        __builtin_prefetch(d[t].p + off + r * n, 1, 3);       \
                        __builtin_prefetch(d[t].p + off + r * n + 15, 1, 3);  \
                    }                                                         \
            ROWS(INIT)                                                        \
            int k = 0;                                                        \
            for (; k + 16 <= kc; k += 16) {                                   \
                if (PREFETCH_A) {                                             \
                    __builtin_prefetch(f0 + k + 15, 0, 2);                    \
                    __builtin_prefetch(f1 + k + 15, 0, 2);                    \
                }                                                             \
                UNROLL_BY(UNROLL)                                             \
                for (int u = 0; u < 16; u++) KSTEP                            \
            }                                                                 \
            UNROLL_BY(1)                                                      \
            for (; k < kc; k++) KSTEP                                         \
            {                                                                 \
                float *c = d[0].p + off;                                      \
                const int mode = d[0].mode;                                   \
                ROWS(SAVE)                                                    \
            }                                                                 \
            if (d[1].p) {                                                     \
                float *c = d[1].p + off;                                      \
                const int mode = d[1].mode;                                   \
                ROWS(SAVE)                                                    \
            }                                                                 \
        }

    DEFINE_TILE(1)
    DEFINE_TILE(4)
    DEFINE_TILE(6)

    INLINE void tile(int m, const float *a, const float *p, int kc, const Dst *d,
                     ptrdiff_t off, ptrdiff_t n, const float *f0, const float *f1) {
        if (m == 6) tile6(a, p, kc, d, off, n, f0, f1);
        else if (m == 4) tile4(a, p, kc, d, off, n, f0, f1);
        else tile1(a, p, kc, d, off, n, f0, f1);
    }

    /* (rows x kc) times (kc x nc), sent to one or two destinations. */
    static __attribute__((noinline)) void product(Src A, Src B, Dst d0, Dst d1,
                                                  int rows, int kc, int nc, ptrdiff_t n) {
        float bp[(NC / 16) * PS] __attribute__((aligned(64)));
        float ap[6 * AS] __attribute__((aligned(64)));
        const Dst d[2] = {d0, d1};
        const int full = nc / 16, rem = nc % 16;

        for (int k = 0; k < kc; k++) {
            const ptrdiff_t o = k * n, f = k + AHEAD < kc ? o + AHEAD * n : o;
            for (int q = 0; q < full; q++) {
                __builtin_prefetch(B.p + f + q * 16, 0, 3);
                if (B.q) __builtin_prefetch(B.q + f + q * 16, 0, 3);
                combine(bp + q * PS + k * 16, B, o + q * 16, 16);
            }
            __builtin_prefetch(B.p + f + nc - 1, 0, 3);
            if (B.q) __builtin_prefetch(B.q + f + nc - 1, 0, 3);
            if (rem) {
                float *t = bp + full * PS + k * 16;
                for (int j = 0; j < 16; j++) t[j] = 0;
                combine(t, B, o + full * 16, rem);
            }
        }

        const float *second = A.q ? A.q : A.p;
        for (int i = 0; i < rows;) {
            const int left = rows - i;
            const int m = (left >= 6 && left != 8) ? 6 : left >= 4 ? 4 : 1;
            for (int r = 0; r < m; r++) combine(ap + r * AS, A, (i + r) * n, kc);

            for (int q = 0; q < full; q++) {
                /* Each tile prefetches one row of the next block of A. */
                int next = i + m + (q < 6 ? q : 5);
                if (next >= rows) next = rows - 1;
                tile(m, ap, bp + q * PS, kc, d, i * n + q * 16, n,
                     A.p + next * n, second + next * n);
            }
            if (rem) {
                float t[6 * 16];
                const Dst e[2] = {{t, 0}, {NULL, 0}};
                tile(m, ap, bp + full * PS, kc, e, 0, 16, ap, ap);
                for (int z = 0; z < 2; z++) {
                    if (!d[z].p) continue;
                    for (int r = 0; r < m; r++) {
                        float *c = d[z].p + (i + r) * n + full * 16;
                        for (int j = 0; j < rem; j++) {
                            const float v = t[r * 16 + j];
                            c[j] = d[z].mode > 0 ? c[j] + v : d[z].mode < 0 ? c[j] - v : v;
                        }
                    }
                }
            }
            i += m;
        }
    }

    /* ---- Accuracy guard: Strassen mixes rows and columns, so they must be alike. ---- */

    typedef struct { float sum, energy, tol, small; int need, ok; } Ref;

    static Ref reference(const float *x, int n) {
        float s = 0, e = 0;
    #pragma omp simd reduction(+ : s, e)
        for (int k = 0; k < n; k++) {
            s += x[k];
            e += x[k] * x[k];
        }
        Ref r = {s, e, 0.4f * sqrtf(e * n), e / (16.0f * n), 2 * n / 3,
                 e > 1e-12f && e < 1e16f};
        return r;
    }

    INLINE int alike(const Ref *r, float s, float e, int count) {
        return (e >= 0.6f * r->energy) & (e <= 1.6f * r->energy) &
               (fabsf(s - r->sum) <= r->tol) & (count >= r->need);
    }

    INLINE float hsum(__m256 v) {
        __m128 x = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
        x = _mm_add_ps(x, _mm_movehl_ps(x, x));
        return _mm_cvtss_f32(_mm_add_ss(x, _mm_movehdup_ps(x)));
    }

    /* Sum, sum of squares and count of non-small entries of four vectors. */
    INLINE void stats(const float *x, ptrdiff_t step, __m256 small,
                      __m256 *s, __m256 *e, __m256i *count) {
        const __m256 v0 = LD(x), v1 = LD(x + step);
        const __m256 v2 = LD(x + 2 * step), v3 = LD(x + 3 * step);
        const __m256 q0 = v0 * v0, q1 = v1 * v1, q2 = v2 * v2, q3 = v3 * v3;
        *s += (v0 + v1) + (v2 + v3);
        *e += (q0 + q1) + (q2 + q3);
    #define BIG(q) _mm256_castps_si256(_mm256_cmp_ps(q, small, _CMP_GE_OQ))
        *count = _mm256_sub_epi32(*count,
            _mm256_add_epi32(_mm256_add_epi32(BIG(q0), BIG(q1)),
                             _mm256_add_epi32(BIG(q2), BIG(q3))));
    }

    /* Checks half of A's rows and half of B's columns; n % 32 == 0, n <= 2*KC. */
    static int suitable(const float *a, const float *b, int n, int part) {
        const int h = n / 2;
        const Ref ra = reference(a, n), rb = reference(b, n);
        if (!ra.ok || !rb.ok) return 0;

        __m256 small = _mm256_set1_ps(ra.small);
        for (int i = part * h; i < (part + 1) * h; i++) {
            __m256 s = _mm256_setzero_ps(), e = s;
            __m256i count = _mm256_setzero_si256();
            for (int k = 0; k < n; k += 32) stats(a + i * n + k, 8, small, &s, &e, &count);
            if (!alike(&ra, hsum(s), hsum(e), (int)hsum(_mm256_cvtepi32_ps(count)))) return 0;
        }

        __m256 s[KC / 8], e[KC / 8];
        __m256i count[KC / 8];
        for (int j = 0; j < h / 8; j++) {
            s[j] = e[j] = _mm256_setzero_ps();
            count[j] = _mm256_setzero_si256();
        }
        small = _mm256_set1_ps(rb.small);
        for (int k = 0; k < n; k += 4)
            for (int j = 0; j < h / 8; j++)
                stats(b + k * n + part * h + j * 8, n, small, s + j, e + j, count + j);

        int ok = 1;
        for (int j = 0; j < h / 8; j++) {
            const __m256 f = _mm256_cvtepi32_ps(count[j]);
            for (int l = 0; l < 8; l++) ok &= alike(&rb, s[j][l], e[j][l], (int)f[l]);
        }
        return ok;
    }

    #define ONE(x) ((Src){x, NULL, 0.0f})
    #define SUM(x, y) ((Src){x, y, 1.0f})
    #define DIF(x, y) ((Src){x, y, -1.0f})
    #define TO(x, mode) ((Dst){x, mode})
    #define NONE ((Dst){NULL, 0})

    void matmul(float *c, const float *a, const float *b, int n) {
        const ptrdiff_t ld = n;
        int fast = 0;

        if (n > KC && n <= 2 * KC && n % 32 == 0) {
            int ok[2];
    #pragma omp parallel for schedule(static)
            for (int part = 0; part < 2; part++) ok[part] = suitable(a, b, n, part);
            fast = ok[0] && ok[1];
        }

        if (fast) {
            const int h = n / 2;
            const ptrdiff_t down = h * ld;
    #pragma omp parallel for schedule(static)
            for (int j = 0; j < h; j += NC) {
                const int w = h - j < NC ? h - j : NC;
                const float *a11 = a, *a12 = a + h, *a21 = a + down, *a22 = a21 + h;
                const float *b11 = b + j, *b12 = b11 + h, *b21 = b11 + down, *b22 = b21 + h;
                float *c11 = c + j, *c12 = c11 + h, *c21 = c11 + down, *c22 = c21 + h;
                product(SUM(a11, a22), SUM(b11, b22), TO(c11, 0), TO(c22, 0), h, h, w, ld);
                product(SUM(a21, a22), ONE(b11), TO(c21, 0), TO(c22, -1), h, h, w, ld);
                product(DIF(a21, a11), SUM(b11, b12), TO(c22, 1), NONE, h, h, w, ld);
                product(ONE(a11), DIF(b12, b22), TO(c12, 0), TO(c22, 1), h, h, w, ld);
                product(SUM(a11, a12), ONE(b22), TO(c11, -1), TO(c12, 1), h, h, w, ld);
                product(DIF(a12, a22), SUM(b21, b22), TO(c11, 1), NONE, h, h, w, ld);
                product(ONE(a22), DIF(b21, b11), TO(c11, 1), TO(c21, 1), h, h, w, ld);
            }
            return;
        }

    #pragma omp parallel for schedule(static) if (n > NC)
        for (int j = 0; j < n; j += NC) {
            const int w = n - j < NC ? n - j : NC;
            for (int k = 0; k < n; k += KC) {
                const int kc = n - k < KC ? n - k : KC;
                product(ONE(a + k), ONE(b + k * ld + j), TO(c + j, k > 0), NONE, n, kc, w, ld);
            }
        }
    }
    ```

    ```json
    {"knobs": {"NC": [64, 128], "UNROLL": [2, 4, 8, 16], "PREFETCH_A": [0, 1], "AHEAD": [2, 4, 8]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 274.2747100720003
