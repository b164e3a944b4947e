version: 1
ended: 1798210054.1910787
request:
  place:
    kernel: reduction
    stage: one_prompt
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

      It is timed with mean[1024], variance[1024], x[1024 x 2048], rows=1024, cols=2048.
      The original takes 6.51 ms.
      The original is the specification:

      ```c
      // The mean and the variance of each row.
      void reduction(float *mean, float *variance, const float *x, int rows, int cols) {
          for (int i = 0; i < rows; i++) {
              float sum = 0;
              for (int j = 0; j < cols; j++) sum += x[i * cols + j];
              mean[i] = sum / cols;
              float squares = 0;
              for (int j = 0; j < cols; j++) squares += (x[i * cols + j] - mean[i]) * (x[i * cols + j] - mean[i]);
              variance[i] = squares / cols;
          }
      }
      ```

      This is one_prompt-1, the version to improve:

      ```c
      #include <immintrin.h>
      #include <omp.h>
      #include <stddef.h>
      #include <stdint.h>

      #ifndef ACC
      #define ACC 4
      #endif
      #ifndef PF
      #define PF 1024 /* prefetch distance in floats, 0 = off */
      #endif
      #ifndef PEEL
      #define PEEL 0
      #endif
      #ifndef FUSE
      #define FUSE 1
      #endif

      #define INLINE static inline __attribute__((always_inline))
      #define LD _mm256_loadu_ps

      INLINE float hsum(__m256 v) {
          __m128 s = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
          s = _mm_add_ps(s, _mm_movehl_ps(s, s));
          return _mm_cvtss_f32(_mm_add_ss(s, _mm_movehdup_ps(s)));
      }

      /* Squared deviations of row a (if doq) and sum of row b (if dos); n >= 8. */
      INLINE void pass(const int doq, const int dos, const float *a, const float *b,
                       const float *end, ptrdiff_t n, float m, float *sq, float *sum) {
          const __m256i lane = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
          const __m256 vm = _mm256_set1_ps(m);
          const float *pf = (end - b >= n + PF) ? b + PF : b;
          __m256 s[ACC], q[ACC];
      #pragma GCC unroll 8
          for (int k = 0; k < ACC; k++) s[k] = q[k] = _mm256_setzero_ps();

          ptrdiff_t j = PEEL ? (ptrdiff_t)((-((uintptr_t)b >> 2)) & 7) : 0;
          if (j) {
              __m256 keep = _mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_set1_epi32((int)j), lane));
              if (dos) s[0] = _mm256_and_ps(keep, LD(b));
              if (doq) {
                  __m256 d = _mm256_and_ps(keep, _mm256_sub_ps(vm, LD(a)));
                  q[0] = _mm256_mul_ps(d, d);
              }
          }
          for (; j + 8 * ACC <= n; j += 8 * ACC) {
      #pragma GCC unroll 8
              for (int k = 0; k < ACC; k++) {
                  if (dos) {
                      if (PF > 0 && !(k & 1)) __builtin_prefetch(pf + j + 8 * k, 0, 3);
                      s[k] = _mm256_add_ps(s[k], LD(b + j + 8 * k));
                  }
                  if (doq) {
                      __m256 d = _mm256_sub_ps(vm, LD(a + j + 8 * k));
                      q[k] = _mm256_fmadd_ps(d, d, q[k]);
                  }
              }
          }
          __m256 st = _mm256_setzero_ps(), qt = st;
          for (; j + 8 <= n; j += 8) {
              if (dos) st = _mm256_add_ps(st, LD(b + j));
              if (doq) {
                  __m256 d = _mm256_sub_ps(vm, LD(a + j));
                  qt = _mm256_fmadd_ps(d, d, qt);
              }
          }
          if (j < n) {
              __m256 keep = _mm256_castsi256_ps(_mm256_cmpgt_epi32(lane, _mm256_set1_epi32(7 - (int)(n - j))));
              if (dos) st = _mm256_add_ps(st, _mm256_and_ps(keep, LD(b + n - 8)));
              if (doq) {
                  __m256 d = _mm256_and_ps(keep, _mm256_sub_ps(vm, LD(a + n - 8)));
                  qt = _mm256_fmadd_ps(d, d, qt);
              }
          }
      #pragma GCC unroll 8
          for (int k = 0; k < ACC; k += 2) {
              st = _mm256_add_ps(st, _mm256_add_ps(s[k], s[k + 1]));
              qt = _mm256_add_ps(qt, _mm256_add_ps(q[k], q[k + 1]));
          }
          if (dos) *sum = hsum(st);
          if (doq) *sq = hsum(qt);
      }

      static void block(float *mean, float *variance, const float *x, ptrdiff_t lo, ptrdiff_t hi, ptrdiff_t n) {
          if (lo >= hi) return;
          const float fn = (float)n;
          const float *end = x + hi * n;
          float sum = 0, sq = 0;
          for (ptrdiff_t i = lo; i < hi; i++) {
              const float *a = x + i * n;
              if (!FUSE || i == lo) pass(0, 1, a, a, end, n, 0.0f, &sq, &sum);
              float m = sum / fn;
              mean[i] = m;
              if (FUSE && i + 1 < hi) pass(1, 1, a, a + n, end, n, m, &sq, &sum);
              else pass(1, 0, a, a, end, n, m, &sq, &sum);
              variance[i] = sq / fn;
          }
      }

      void reduction(float *mean, float *variance, const float *x, int rows, int cols) {
          if (cols < 32) {
              for (int i = 0; i < rows; i++) {
                  const float *a = x + (ptrdiff_t)i * cols;
                  float sum = 0, sq = 0;
                  for (int j = 0; j < cols; j++) sum += a[j];
                  float m = sum / cols;
                  mean[i] = m;
                  for (int j = 0; j < cols; j++) sq += (a[j] - m) * (a[j] - m);
                  variance[i] = sq / cols;
              }
              return;
          }
          if (rows < 2 || (ptrdiff_t)rows * cols < 32768) {
              block(mean, variance, x, 0, rows, cols);
              return;
          }
      #pragma omp parallel
          {
              ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
              block(mean, variance, x, rows * t / nt, rows * (t + 1) / nt, cols);
          }
      }
      ```

      It takes 0.465 ms. Touching each argument once in that time is 18.1 GB/s; a plain copy of as much data reaches 31.1 GB/s here.

      The best time in ms at each value of each knob:
      - ACC: 4 -> 0.315, 6 -> 0.313
      - PF: 0 -> 0.418, 128 -> 0.343, 256 -> 0.315, 512 -> 0.428, 1024 -> 0.313, 2048 -> 0.354
      - PEEL: 0 -> 0.315, 1 -> 0.313
      - FUSE: 0 -> 0.343, 1 -> 0.313

      The compiler's remarks:
      line 106: loop vectorized using 32 byte vectors
      line 109: loop vectorized using 32 byte vectors

      ## Tried so far

      ### one_prompt-1, from original
      I split the rows across threads and kept the accurate two-pass formula, but fused each row's variance pass (from L1) with the next row's sum (streaming from L3), using several AVX2 accumulators, peeling for alignment and optional prefetch.
      Outcome: 48 configurations, best 0.465 ms, 9.56x (8.69 to 10.52) against original: confirmed


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void reduction(float *mean, float *variance, const float *x, int rows, int cols)`, and give one complete source file.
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
  parent: one_prompt-1
reply:
  text: |
    I switched to a single shifted-data pass (with a second pass only for rows where cancellation threatens) that reads several independent row streams at once to keep more cache misses in flight, with optional dynamic load balancing.

    ```c
    #include <float.h>
    #include <immintrin.h>
    #include <omp.h>
    #include <stddef.h>

    #ifndef STREAMS
    #define STREAMS 2 /* 1..4 */
    #endif
    #ifndef PF
    #define PF 256 /* prefetch distance in floats, 0 = off */
    #endif
    #ifndef CHUNK
    #define CHUNK 0 /* rows per stream in a dynamic task, 0 = static split */
    #endif

    #define INLINE static inline __attribute__((always_inline))
    #define LD _mm256_loadu_ps
    #define ADD _mm256_add_ps
    #define SUB _mm256_sub_ps
    #define FMA _mm256_fmadd_ps

    INLINE float hsum(__m256 v) {
        __m128 s = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
        s = _mm_add_ps(s, _mm_movehl_ps(s, s));
        return _mm_cvtss_f32(_mm_add_ss(s, _mm_movehdup_ps(s)));
    }

    /* Keeps the last k lanes. */
    INLINE __m256 lastmask(int k) {
        return _mm256_castsi256_ps(
            _mm256_cmpgt_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(7 - k)));
    }

    static __attribute__((noinline)) float squares(const float *a, ptrdiff_t n, float m) {
        const __m256 vm = _mm256_set1_ps(m);
        __m256 q0 = _mm256_setzero_ps(), q1 = q0;
        ptrdiff_t j = 0;
        for (; j + 16 <= n; j += 16) {
            __m256 d = SUB(vm, LD(a + j)), e = SUB(vm, LD(a + j + 8));
            q0 = FMA(d, d, q0);
            q1 = FMA(e, e, q1);
        }
        float q = hsum(ADD(q0, q1));
        for (; j < n; j++) q += (a[j] - m) * (a[j] - m);
        return q;
    }

    /* Rows i, i + step, ... (R of them); n >= 32. */
    INLINE void group(const int R, float *mean, float *variance, const float *x, const float *end,
                      ptrdiff_t i, ptrdiff_t step, ptrdiff_t n) {
        const float *a[4];
        __m256 c[4], s[4], t[4], q[4];
        const float fn = (float)n;
    #pragma GCC unroll 4
        for (int r = 0; r < R; r++) {
            const float *p = x + (i + r * step) * n;
            a[r] = p;
            c[r] = _mm256_set1_ps(hsum(ADD(ADD(LD(p), LD(p + 8)), ADD(LD(p + 16), LD(p + 24)))) * 0.03125f);
            s[r] = t[r] = q[r] = _mm256_setzero_ps();
        }
        const ptrdiff_t pf = (end - a[R - 1] >= n + PF) ? PF : 0;
        ptrdiff_t j = 0;
        for (; j + 16 <= n; j += 16) {
    #pragma GCC unroll 4
            for (int r = 0; r < R; r++) {
                if (PF > 0) __builtin_prefetch(a[r] + j + pf, 0, 3);
                __m256 u = LD(a[r] + j), v = LD(a[r] + j + 8);
                __asm__("" : "+x"(u), "+x"(v)); /* load once */
                s[r] = ADD(s[r], ADD(u, v));
                u = SUB(u, c[r]);
                v = SUB(v, c[r]);
                t[r] = FMA(ADD(u, v), _mm256_set1_ps(0.5f), t[r]);
                if (R == 1) q[r] = ADD(q[r], FMA(u, u, _mm256_mul_ps(v, v)));
                else q[r] = FMA(u, u, FMA(v, v, q[r]));
            }
        }
        for (; j < n; j += 8) {
            const ptrdiff_t k = n - j < 8 ? n - j : 8;
            const __m256 keep = lastmask((int)k);
    #pragma GCC unroll 4
            for (int r = 0; r < R; r++) {
                __m256 u = LD(a[r] + j + k - 8);
                s[r] = ADD(s[r], _mm256_and_ps(keep, u));
                u = _mm256_and_ps(keep, SUB(u, c[r]));
                t[r] = FMA(u, _mm256_set1_ps(0.5f), t[r]);
                q[r] = FMA(u, u, q[r]);
            }
        }
        float ms[4], ds[4], vs[4];
    #pragma GCC unroll 4
        for (int r = 0; r < R; r++) {
            ms[r] = hsum(s[r]) / fn;
            ds[r] = 2.0f * hsum(t[r]) / fn;
            vs[r] = hsum(q[r]) / fn;
        }
    #pragma GCC unroll 4
        for (int r = 0; r < R; r++) {
            float dd = ds[r] * ds[r], v = vs[r];
            if (__builtin_expect(dd <= 0.25f * v && v <= FLT_MAX, 1)) v -= dd;
            else v = squares(a[r], n, ms[r]) / fn;
            mean[i + r * step] = ms[r];
            variance[i + r * step] = v;
        }
    }

    static void block(float *mean, float *variance, const float *x, const float *end,
                      ptrdiff_t lo, ptrdiff_t hi, ptrdiff_t n) {
        const ptrdiff_t step = (hi - lo) / STREAMS;
        for (ptrdiff_t i = lo; i < lo + step; i++) group(STREAMS, mean, variance, x, end, i, step, n);
        for (ptrdiff_t i = lo + step * STREAMS; i < hi; i++) group(1, mean, variance, x, end, i, 0, n);
    }

    void reduction(float *mean, float *variance, const float *x, int rows, int cols) {
        if (cols < 32) {
            for (int i = 0; i < rows; i++) {
                const float *a = x + (ptrdiff_t)i * cols;
                float sum = 0, sq = 0;
                for (int j = 0; j < cols; j++) sum += a[j];
                float m = sum / cols;
                mean[i] = m;
                for (int j = 0; j < cols; j++) sq += (a[j] - m) * (a[j] - m);
                variance[i] = sq / cols;
            }
            return;
        }
        const float *end = x + (ptrdiff_t)rows * cols;
        if (rows < 2 || (ptrdiff_t)rows * cols < 32768) {
            block(mean, variance, x, end, 0, rows, cols);
            return;
        }
    #if CHUNK > 0
        /* Each thread takes tasks from its own range first, then helps the others. */
        struct { _Alignas(64) ptrdiff_t v; } next[16];
        int parts = omp_get_max_threads();
        if (parts > 16) parts = 16;
        for (int p = 0; p < parts; p++) next[p].v = (ptrdiff_t)rows * p / parts;
    #pragma omp parallel
        {
            const int t = omp_get_thread_num();
            const ptrdiff_t size = CHUNK * STREAMS;
            for (int k = 0; k < parts; k++) {
                const int p = (t + k) % parts;
                const ptrdiff_t hi = (ptrdiff_t)rows * (p + 1) / parts;
                for (;;) {
                    ptrdiff_t lo = __atomic_fetch_add(&next[p].v, size, __ATOMIC_RELAXED);
                    if (lo >= hi) break;
                    block(mean, variance, x, end, lo, lo + size < hi ? lo + size : hi, cols);
                }
            }
        }
    #else
    #pragma omp parallel
        {
            ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
            block(mean, variance, x, end, rows * t / nt, rows * (t + 1) / nt, cols);
        }
    #endif
    }
    ```

    ```json
    {"knobs": {"STREAMS": [1, 2, 3, 4], "PF": [0, 128, 256, 512, 1024], "CHUNK": [0, 16]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 290.45816477399967
