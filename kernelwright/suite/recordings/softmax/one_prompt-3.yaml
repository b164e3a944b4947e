version: 1
ended: 1798210444.2673192
request:
  place:
    kernel: softmax
    stage: one_prompt
    round: 3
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

      It is timed with out[1024 x 1024], x[1024 x 1024], rows=1024, cols=1024.
      The original takes 11.8 ms.
      The original is the specification:

      ```c
      // The softmax of each row.
      #include <math.h>

      void softmax(float *out, const float *x, int rows, int cols) {
          for (int i = 0; i < rows; i++) {
              float largest = -INFINITY, sum = 0;
              for (int j = 0; j < cols; j++) largest = fmaxf(largest, x[i * cols + j]);
              for (int j = 0; j < cols; j++) {
                  out[i * cols + j] = expf(x[i * cols + j] - largest);
                  sum += out[i * cols + j];
              }
              for (int j = 0; j < cols; j++) out[i * cols + j] /= sum;
          }
      }
      ```

      This is one_prompt-2, the version to improve:

      ```c
      // The softmax of each row.
      #include <math.h>
      #include <stddef.h>
      #include <stdint.h>
      #include <immintrin.h>
      #include <omp.h>

      #ifndef UNROLL
      #define UNROLL 2
      #endif
      // 0: in place, 1: L1 buffer, 2: L1 buffer and streaming stores
      #ifndef MODE
      #define MODE 2
      #endif
      #ifndef FUSE
      #define FUSE 1
      #endif
      #ifndef PF
      #define PF 1024
      #endif

      #define BUFN 4096
      #define INL static inline __attribute__((always_inline))
      #define S(v) _mm256_set1_ps(v)
      #define LD _mm256_loadu_ps
      #define ST _mm256_storeu_ps
      #define TOI _mm256_castps_si256
      #define TOF _mm256_castsi256_ps
      #define EACH _Pragma("GCC unroll 8") for (int u = 0; u < UNROLL; u++)
      #define REDUCE(name, op)                                                       \
          INL float name(__m256 v) {                                                 \
              __m128 a = op(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1)); \
              a = op(a, _mm_movehl_ps(a, a));                                        \
              return _mm_cvtss_f32(op(a, _mm_movehdup_ps(a)));                       \
          }
      REDUCE(hmax, _mm_max_ps)
      REDUCE(hsum, _mm_add_ps)

      #define C(v) S((float)((v) / 0x1.0F9F9Cp-7))

      // A constant multiple of exp, for k vectors in place.
      INL void vexp(__m256 *d, const int k, const int safe) {
          const __m256 magic = S(12582912.0f + (safe ? 191.0f : 0.0f));
          __m256 s[UNROLL], p[UNROLL];
          EACH if (u < k) {
              if (safe) d[u] = _mm256_max_ps(S(-110.0f), d[u]);
              __m256 n = _mm256_fmadd_ps(d[u], S(0x1.715476p+0f), magic);
              s[u] = TOF(_mm256_slli_epi32(TOI(n), 23));
              n = _mm256_sub_ps(n, magic);
              d[u] = _mm256_fmadd_ps(n, S(-0x1.62E430p-1f), d[u]);
              if (safe) d[u] = _mm256_fmadd_ps(n, S(0x1.05C610p-29f), d[u]);
          }
          EACH if (u < k) p[u] = _mm256_add_ps(d[u], C(0x1.573A1Ap-5));
          EACH if (u < k) p[u] = _mm256_fmadd_ps(p[u], d[u], C(0x1.555A80p-3));
          EACH if (u < k) p[u] = _mm256_fmadd_ps(p[u], d[u], C(0x1.FFFDC6p-2));
          EACH if (u < k) p[u] = _mm256_fmadd_ps(p[u], d[u], C(0x1.FFFFF6p-1));
          EACH if (u < k) p[u] = _mm256_fmadd_ps(p[u], d[u], C(1.0));
          EACH if (u < k)
              d[u] = safe ? _mm256_mul_ps(p[u], s[u])
                          : TOF(_mm256_add_epi32(TOI(p[u]), TOI(s[u])));
      }

      INL void put(float *p, __m256 v) {
          if (MODE == 2) _mm256_stream_ps(p, v);
          else ST(p, v);
      }

      // Scales the elements before the first cache line boundary of o.
      INL ptrdiff_t head(float *o, const float *s, float f) {
          ptrdiff_t h = (ptrdiff_t)((-(uintptr_t)o & 63) >> 2), j = 0;
          for (; j + 4 <= h; j += 4)
              _mm_storeu_ps(o + j, _mm_mul_ps(_mm_loadu_ps(s + j), _mm_set1_ps(f)));
          for (; j < h; j++) _mm_store_ss(o + j, _mm_set_ss(s[j] * f));
          return h;
      }

      // Scales from j on; o + j is on a cache line boundary.
      INL void rest(float *o, const float *s, ptrdiff_t j, ptrdiff_t n, float f) {
          #pragma GCC unroll 2
          for (; j + 16 <= n; j += 16) {
              __m256 a = _mm256_mul_ps(LD(s + j), S(f));
              __m256 b = _mm256_mul_ps(LD(s + j + 8), S(f));
              put(o + j, a);
              put(o + j + 8, b);
          }
          for (; j + 4 <= n; j += 4)
              _mm_storeu_ps(o + j, _mm_mul_ps(_mm_loadu_ps(s + j), _mm_set1_ps(f)));
          for (; j < n; j++) _mm_store_ss(o + j, _mm_set_ss(s[j] * f));
      }

      // Writes the exponentials of x to e and returns their sum, or -1 if the fast
      // path does not apply. With prev, also writes ps * f to po (ps may be e).
      INL float row(float *e, const float *x, ptrdiff_t n, float *po, const float *ps,
                    float f, const int prev, const int safe) {
          __m256 m = _mm256_setzero_ps(), sum = m, d[UNROLL];
          __m256i big = _mm256_setzero_si256();
          const __m256i mag = _mm256_set1_epi32(0x7fffffff);
          if (safe) {
              __m256 a = LD(x + n - 8), b = LD(x + n - 16);
              __m256 c = LD(x + n - 24), g = LD(x + n - 32);
              for (ptrdiff_t q = 0; q + 32 <= n; q += 32) {
                  a = _mm256_max_ps(a, LD(x + q));
                  b = _mm256_max_ps(b, LD(x + q + 8));
                  c = _mm256_max_ps(c, LD(x + q + 16));
                  g = _mm256_max_ps(g, LD(x + q + 24));
              }
              m = S(hmax(_mm256_max_ps(_mm256_max_ps(a, b), _mm256_max_ps(c, g))));
          }
          const ptrdiff_t h = prev ? head(po, ps, f) : 0;
          ptrdiff_t j = 0;
          for (; j + h + 8 * UNROLL <= n; j += 8 * UNROLL) {
              EACH {
                  d[u] = LD(x + j + 8 * u);
                  if (safe) d[u] = _mm256_sub_ps(d[u], m);
                  else big = _mm256_max_epi32(big, _mm256_and_si256(TOI(d[u]), mag));
              }
      #if PF
              EACH if (!(u & 1)) {
                  __builtin_prefetch((const void *)((uintptr_t)(x + j) + 32 * u + PF), 0, 3);
                  if (MODE != 2)
                      __builtin_prefetch((const void *)((uintptr_t)(po + j) + 32 * u + PF), 0, 3);
              }
      #endif
              if (prev) {
                  EACH put(po + h + j + 8 * u, _mm256_mul_ps(LD(ps + h + j + 8 * u), S(f)));
              }
              vexp(d, UNROLL, safe);
              EACH ST(e + j + 8 * u, d[u]);
              __m256 t = d[0];
              EACH if (u) t = _mm256_add_ps(t, d[u]);
              sum = _mm256_add_ps(sum, t);
          }
          if (prev) rest(po, ps, j + h, n, f);
          for (; j < n; j += 8) {
              ptrdiff_t q = j + 8 <= n ? j : n - 8;
              d[0] = LD(x + q);
              if (safe) d[0] = _mm256_sub_ps(d[0], m);
              else big = _mm256_max_epi32(big, _mm256_and_si256(TOI(d[0]), mag));
              vexp(d, 1, safe);
              ST(e + q, d[0]);
              __m256i keep = _mm256_cmpgt_epi32(_mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8),
                                                _mm256_set1_epi32((int)(j - q)));
              sum = _mm256_add_ps(sum, _mm256_and_ps(d[0], TOF(keep)));
          }
          if (!safe && _mm256_movemask_epi8(_mm256_cmpgt_epi32(big, TOI(S(60.0f)))))
              return -1.0f;
          return hsum(sum);
      }

      static void block(float *o, const float *x, ptrdiff_t rows, ptrdiff_t n) {
          if (rows <= 0) return;
          if (n < 32) {
              for (ptrdiff_t i = 0; i < rows; i++, o += n, x += n) {
                  float m = -INFINITY, sum = 0;
                  for (int j = 0; j < n; j++) m = x[j] > m ? x[j] : m;
                  for (int j = 0; j < n; j++) {
                      o[j] = expf(x[j] - m);
                      sum += o[j];
                  }
                  for (int j = 0; j < n; j++) o[j] /= sum;
              }
              return;
          }
          float store[BUFN + 1024] __attribute__((aligned(64)));
          // Keep the buffer's page offset just behind that of x (4K aliasing).
          float *buf = store + ((((uintptr_t)x - 256 - (uintptr_t)store) & 4032) >> 2);
          const float *ps = buf;
          float f = 1;
          int safe = 0;
          for (ptrdiff_t i = 0; i < rows; i++, o += n, x += n) {
              float *e = MODE && n <= BUFN ? buf : o;
              int prev = FUSE && i;
              float sum = 0;
              if (!safe) {
                  if (prev) sum = row(e, x, n, o - n, ps, f, 1, 0);
                  else sum = row(e, x, n, o, ps, f, 0, 0);
                  prev = 0;
                  safe = sum < 0;
              }
              if (safe) {
                  if (prev) sum = row(e, x, n, o - n, ps, f, 1, 1);
                  else sum = row(e, x, n, o, ps, f, 0, 1);
              }
              f = 1.0f / sum;
              ps = e;
              if (!FUSE || i + 1 == rows) rest(o, e, head(o, e, f), n, f);
          }
          if (MODE == 2) _mm_sfence();
      }

      void softmax(float *out, const float *x, int rows, int cols) {
          if (rows <= 0 || cols <= 0) return;
          #pragma omp parallel if (rows > 1 && (ptrdiff_t)rows * cols >= 16384)
          {
              ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
              ptrdiff_t a = rows * t / nt, b = rows * (t + 1) / nt;
              block(out + a * cols, x + a * cols, b - a, cols);
          }
      }
      ```

      It takes 0.266 ms. Touching each argument once in that time is 31.5 GB/s; a plain copy of as much data reaches 29.5 GB/s here.

      The best time in ms at each value of each knob:
      - UNROLL: 2 -> 0.266, 4 -> 0.28, 6 -> 0.29
      - MODE: 0 -> 0.277, 1 -> 0.286, 2 -> 0.266
      - FUSE: 0 -> 0.284, 1 -> 0.266
      - PF: 0 -> 0.288, 1024 -> 0.266

      The compiler's remarks:
      line 73: loop vectorized using 16 byte vectors
      line 88: loop vectorized using 16 byte vectors
      line 160: loop vectorized using 32 byte vectors

      ## Tried so far

      ### one_prompt-1, from original
      I split the rows across threads and used an AVX2 polynomial exp (with an underflow-safe path) in one pipelined loop that also finds the next row's range and normalizes the previous row.
      Outcome: 30 configurations, best 0.42 ms, 20.61x (16.56 to 25.64) against original: confirmed

      ### one_prompt-2, from one_prompt-1
      I dropped the max subtraction for rows with |x| <= 60 (checked on the fly, with a safe fallback), shortened the exp to a monic polynomial with an integer exponent add, and kept the exponentials in an L1 buffer that is drained with aligned (optionally streaming) stores while the next row is computed.
      Outcome: 36 configurations, best 0.266 ms, 1.36x (1.25 to 1.48) against one_prompt-1: confirmed


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void softmax(float *out, const float *x, int rows, int cols)`, and give one complete source file.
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
  parent: one_prompt-2
reply:
  text: |
    I interleaved rows written with streaming stores and rows written with cached stores (prefetched one row ahead) in a tunable ratio, so that DRAM write bandwidth and L3 bandwidth are used at the same time.

    ```c
    // The softmax of each row.
    #include <math.h>
    #include <stddef.h>
    #include <stdint.h>
    #include <immintrin.h>
    #include <omp.h>

    #ifndef UNROLL
    #define UNROLL 2
    #endif
    // How many of every four rows use streaming stores.
    #ifndef NT
    #define NT 2
    #endif
    // Input prefetch distance in bytes.
    #ifndef PF
    #define PF 1024
    #endif
    // Prefetch the next output row if it uses cached stores.
    #ifndef PFO
    #define PFO 1
    #endif

    #define BUFN 4096
    #define INL static inline __attribute__((always_inline))
    #define S(v) _mm256_set1_ps(v)
    #define LD _mm256_loadu_ps
    #define ST _mm256_storeu_ps
    #define TOI _mm256_castps_si256
    #define TOF _mm256_castsi256_ps
    #define EACH _Pragma("GCC unroll 8") for (int u = 0; u < UNROLL; u++)
    #define REDUCE(name, op)                                                       \
        INL float name(__m256 v) {                                                 \
            __m128 a = op(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1)); \
            a = op(a, _mm_movehl_ps(a, a));                                        \
            return _mm_cvtss_f32(op(a, _mm_movehdup_ps(a)));                       \
        }
    REDUCE(hmax, _mm_max_ps)
    REDUCE(hsum, _mm_add_ps)

    #define C(v) S((float)((v) / 0x1.0F9F9Cp-7))

    // A constant multiple of exp, for k vectors in place.
    INL void vexp(__m256 *d, const int k, const int safe) {
        const __m256 magic = S(12582912.0f + (safe ? 191.0f : 0.0f));
        __m256 s[UNROLL], p[UNROLL];
        EACH if (u < k) {
            if (safe) d[u] = _mm256_max_ps(S(-110.0f), d[u]);
            __m256 n = _mm256_fmadd_ps(d[u], S(0x1.715476p+0f), magic);
            s[u] = TOF(_mm256_slli_epi32(TOI(n), 23));
            n = _mm256_sub_ps(n, magic);
            d[u] = _mm256_fmadd_ps(n, S(-0x1.62E430p-1f), d[u]);
            if (safe) d[u] = _mm256_fmadd_ps(n, S(0x1.05C610p-29f), d[u]);
        }
        EACH if (u < k) p[u] = _mm256_add_ps(d[u], C(0x1.573A1Ap-5));
        EACH if (u < k) p[u] = _mm256_fmadd_ps(p[u], d[u], C(0x1.555A80p-3));
        EACH if (u < k) p[u] = _mm256_fmadd_ps(p[u], d[u], C(0x1.FFFDC6p-2));
        EACH if (u < k) p[u] = _mm256_fmadd_ps(p[u], d[u], C(0x1.FFFFF6p-1));
        EACH if (u < k) p[u] = _mm256_fmadd_ps(p[u], d[u], C(1.0));
        EACH if (u < k)
            d[u] = safe ? _mm256_mul_ps(p[u], s[u])
                        : TOF(_mm256_add_epi32(TOI(p[u]), TOI(s[u])));
    }

    INL void put(float *p, __m256 v, const int nt) {
        if (nt) _mm256_stream_ps(p, v);
        else ST(p, v);
    }

    // Scales the elements before the first cache line boundary of o.
    INL ptrdiff_t head(float *o, const float *s, float f) {
        ptrdiff_t h = (ptrdiff_t)((-(uintptr_t)o & 63) >> 2), j = 0;
        for (; j + 4 <= h; j += 4)
            _mm_storeu_ps(o + j, _mm_mul_ps(_mm_loadu_ps(s + j), _mm_set1_ps(f)));
        for (; j < h; j++) _mm_store_ss(o + j, _mm_set_ss(s[j] * f));
        return h;
    }

    // Scales from j on; o + j is on a cache line boundary.
    INL void rest(float *o, const float *s, ptrdiff_t j, ptrdiff_t n, float f,
                  const int nt) {
        for (; j + 16 <= n; j += 16) {
            __m256 a = _mm256_mul_ps(LD(s + j), S(f));
            __m256 b = _mm256_mul_ps(LD(s + j + 8), S(f));
            put(o + j, a, nt);
            put(o + j + 8, b, nt);
        }
        for (; j + 4 <= n; j += 4)
            _mm_storeu_ps(o + j, _mm_mul_ps(_mm_loadu_ps(s + j), _mm_set1_ps(f)));
        for (; j < n; j++) _mm_store_ss(o + j, _mm_set_ss(s[j] * f));
    }

    // Writes the exponentials of x to e and returns their sum, or -1 if the fast
    // path does not apply. With prev, also writes ps * f to po (ps may be e).
    INL float row(float *e, const float *x, ptrdiff_t n, float *po, const float *ps,
                  float f, const float *pf, const int prev, const int safe,
                  const int nt) {
        __m256 m = _mm256_setzero_ps(), sum = m, d[UNROLL];
        __m256i big = _mm256_setzero_si256();
        const __m256i mag = _mm256_set1_epi32(0x7fffffff);
        if (safe) {
            __m256 a = LD(x + n - 8), b = LD(x + n - 16);
            __m256 c = LD(x + n - 24), g = LD(x + n - 32);
            for (ptrdiff_t q = 0; q + 32 <= n; q += 32) {
                a = _mm256_max_ps(a, LD(x + q));
                b = _mm256_max_ps(b, LD(x + q + 8));
                c = _mm256_max_ps(c, LD(x + q + 16));
                g = _mm256_max_ps(g, LD(x + q + 24));
            }
            m = S(hmax(_mm256_max_ps(_mm256_max_ps(a, b), _mm256_max_ps(c, g))));
        }
        const ptrdiff_t h = prev ? head(po, ps, f) : 0;
        ptrdiff_t j = 0;
        for (; j + h + 8 * UNROLL <= n; j += 8 * UNROLL) {
            EACH {
                d[u] = LD(x + j + 8 * u);
                if (safe) d[u] = _mm256_sub_ps(d[u], m);
                else big = _mm256_max_epi32(big, _mm256_and_si256(TOI(d[u]), mag));
            }
            EACH if (!(u & 1)) {
                __builtin_prefetch((const void *)((uintptr_t)(x + j) + 32 * u + PF), 0, 3);
                if (PFO && NT < 4) __builtin_prefetch(pf + j + 8 * u, 0, 3);
            }
            if (prev) {
                __m256 w[UNROLL];
                EACH w[u] = _mm256_mul_ps(LD(ps + h + j + 8 * u), S(f));
                EACH put(po + h + j + 8 * u, w[u], nt);
            }
            vexp(d, UNROLL, safe);
            EACH ST(e + j + 8 * u, d[u]);
            __m256 t = d[0];
            EACH if (u) t = _mm256_add_ps(t, d[u]);
            sum = _mm256_add_ps(sum, t);
        }
        if (prev) rest(po, ps, j + h, n, f, nt);
        for (; j < n; j += 8) {
            ptrdiff_t q = j + 8 <= n ? j : n - 8;
            d[0] = LD(x + q);
            if (safe) d[0] = _mm256_sub_ps(d[0], m);
            else big = _mm256_max_epi32(big, _mm256_and_si256(TOI(d[0]), mag));
            vexp(d, 1, safe);
            ST(e + q, d[0]);
            __m256i keep = _mm256_cmpgt_epi32(_mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8),
                                              _mm256_set1_epi32((int)(j - q)));
            sum = _mm256_add_ps(sum, _mm256_and_ps(d[0], TOF(keep)));
        }
        if (!safe && _mm256_movemask_epi8(_mm256_cmpgt_epi32(big, TOI(S(60.0f)))))
            return -1.0f;
        return hsum(sum);
    }

    static void block(float *o, const float *x, ptrdiff_t rows, ptrdiff_t n, int phase) {
        if (rows <= 0) return;
        if (n < 32) {
            for (ptrdiff_t i = 0; i < rows; i++, o += n, x += n) {
                float m = -INFINITY, sum = 0;
                for (int j = 0; j < n; j++) m = x[j] > m ? x[j] : m;
                for (int j = 0; j < n; j++) {
                    o[j] = expf(x[j] - m);
                    sum += o[j];
                }
                for (int j = 0; j < n; j++) o[j] /= sum;
            }
            return;
        }
        float store[BUFN + 1024] __attribute__((aligned(64)));
        // Keep the buffer's page offset just behind that of x (4K aliasing).
        float *buf = store + ((((uintptr_t)x - 256 - (uintptr_t)store) & 4032) >> 2);
        const float *ps = buf;
        float f = 1;
        int safe = 0, pnt = 0;
        for (ptrdiff_t i = 0; i < rows; i++, o += n, x += n) {
            float *e = n <= BUFN ? buf : o;
            const int nt = n <= BUFN && (((i + phase) * NT) & 3) < NT;
            const float *pf = nt ? x : o;
            // The partial line at the end of a row always uses cached stores.
            if (NT && ((uintptr_t)(o + n) & 63)) __builtin_prefetch(o + n - 1, 1, 3);
            int prev = i > 0;
            float sum = 0;
            if (!safe) {
                if (!prev) sum = row(e, x, n, o, ps, f, pf, 0, 0, 0);
                else if (pnt) sum = row(e, x, n, o - n, ps, f, pf, 1, 0, 1);
                else sum = row(e, x, n, o - n, ps, f, pf, 1, 0, 0);
                prev = 0;
                safe = sum < 0;
            }
            if (safe) {
                if (!prev) sum = row(e, x, n, o, ps, f, pf, 0, 1, 0);
                else if (pnt) sum = row(e, x, n, o - n, ps, f, pf, 1, 1, 1);
                else sum = row(e, x, n, o - n, ps, f, pf, 1, 1, 0);
            }
            f = 1.0f / sum;
            ps = e;
            pnt = nt;
            if (i + 1 == rows) rest(o, e, head(o, e, f), n, f, 0);
        }
        if (NT) _mm_sfence();
    }

    void softmax(float *out, const float *x, int rows, int cols) {
        if (rows <= 0 || cols <= 0) return;
        #pragma omp parallel if (rows > 1 && (ptrdiff_t)rows * cols >= 16384)
        {
            ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
            ptrdiff_t a = rows * t / nt, b = rows * (t + 1) / nt;
            block(out + a * cols, x + a * cols, b - a, cols, (int)(t & 3));
        }
    }
    ```

    ```json
    {"knobs": {"NT": [0, 1, 2, 3, 4], "UNROLL": [2, 4], "PF": [1024, 2560], "PFO": [0, 1]}, "restrictions": ["NT * PFO < 4"]}
    ```
  model: command:relay
  seconds: 181.41734105500018
