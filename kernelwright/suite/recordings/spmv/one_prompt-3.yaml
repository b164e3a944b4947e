version: 1
ended: 1798211287.2618918
request:
  place:
    kernel: spmv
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

      It is timed with y[40000], row_start[40001], column[1251129], value[1251129], x[40000], rows=40000.
      The original takes 1.82 ms.
      The original is the specification:

      ```c
      // y = A x, for a sparse matrix in compressed rows.
      void spmv(float *y, const int *row_start, const int *column, const float *value, const float *x, int rows) {
          for (int i = 0; i < rows; i++) {
              float sum = 0;
              for (int at = row_start[i]; at < row_start[i + 1]; at++) sum += value[at] * x[column[at]];
              y[i] = sum;
          }
      }
      ```

      This is one_prompt-2, the version to improve:

      ```c
      #include <immintrin.h>
      #include <omp.h>
      #include <stdint.h>
      #include <string.h>

      // 1: interleave the next block's gathers with this block's row sums.
      #ifndef MIX
      #define MIX 0
      #endif
      // 0: hand-built, 1: hardware, 2: alternate the two.
      #ifndef GATHER
      #define GATHER 2
      #endif
      #ifndef BUF
      #define BUF 1024
      #endif
      // 0: no prefetch, 1: non-temporal, 2: ordinary.
      #ifndef PF
      #define PF 1
      #endif
      // 0: one part per thread; otherwise dynamically scheduled parts per thread.
      #ifndef PARTS
      #define PARTS 0
      #endif

      #define INLINE static inline __attribute__((always_inline))
      #define LD _mm256_loadu_ps
      #define ADD _mm256_add_ps
      #define ONES -1, -1, -1, -1, -1, -1, -1, -1
      #define PAD 32
      #define DIST 192

      // 32 set lanes followed by 32 clear lanes.
      static const int masks[64] __attribute__((aligned(64))) = {ONES, ONES, ONES, ONES};

      INLINE __m256 keep(const float *p, const int *m) {
          return _mm256_and_ps(LD(p), _mm256_castsi256_ps(_mm256_loadu_si256((const __m256i *)m)));
      }

      INLINE float hsum(__m256 v) {
          __m128 s = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
          s = _mm_add_ps(s, _mm_movehl_ps(s, s));
          return _mm_cvtss_f32(_mm_add_ss(s, _mm_movehdup_ps(s)));
      }

      INLINE __m256 pair(const int *c, const float *x) {
          uint64_t w;
          memcpy(&w, c, 8);
          return _mm256_blend_ps(_mm256_broadcast_ss(x + (uint32_t)w),
                                 _mm256_broadcast_ss(x + (w >> 32)), 0xAA);
      }

      INLINE __m256 gather(const int *c, const float *x, int hardware) {
          if (hardware) return _mm256_i32gather_ps(x, _mm256_loadu_si256((const __m256i *)c), 4);
          __m256 a = _mm256_blend_ps(pair(c, x), pair(c + 2, x), 0xCC);
          __m256 b = _mm256_blend_ps(pair(c + 4, x), pair(c + 6, x), 0xCC);
          return _mm256_blend_ps(a, b, 0xF0);
      }

      INLINE void make16(float *out, const int *c, const float *v, const float *x, long d) {
      #if PF
          __builtin_prefetch(c + d, 0, PF == 1 ? 0 : 3);
          __builtin_prefetch(v + d, 0, PF == 1 ? 0 : 3);
      #endif
          __m256 a = gather(c, x, GATHER != 0);
          __m256 b = gather(c + 8, x, GATHER == 1);
          _mm256_store_ps(out, _mm256_mul_ps(a, LD(v)));
          _mm256_store_ps(out + 8, _mm256_mul_ps(b, LD(v + 8)));
      }

      INLINE void fill(float *out, const int *c, const float *v, const float *x, long k, long n, long d) {
          for (; k + 16 <= n; k += 16) make16(out + k, c + k, v + k, x, d);
          for (; k < n; k++) out[k] = v[k] * x[c[k]];
      }

      // Adds b[at .. at + n) to s. The first PAD entries of b are zero.
      INLINE __m256 segment(const float *b, long at, long n, __m256 s) {
          for (; __builtin_expect(n >= 64, 0); n -= 32, at += 32) {
              const float *p = b + at;
              s = ADD(s, ADD(ADD(LD(p), LD(p + 8)), ADD(LD(p + 16), LD(p + 24))));
          }
          const float *p = b + (at & -(n >> 5));
          const float *q = b + at + (n & 32);
          const int *m = masks + 32 - (n & 31);
          __m256 t = ADD(ADD(LD(p), LD(p + 8)), ADD(LD(p + 16), LD(p + 24)));
          __m256 u = ADD(ADD(keep(q, m), keep(q + 8, m + 8)),
                         ADD(keep(q + 16, m + 16), keep(q + 24, m + 24)));
          return ADD(ADD(s, t), u);
      }

      static void run(float *restrict y, const int *restrict rs, const int *restrict c,
                      const float *restrict v, const float *restrict x, long i, long hi) {
          if (i >= hi) return;
          float buf[2][PAD + BUF + 32] __attribute__((aligned(64)));
          memset(buf, 0, sizeof buf);
          float *cur = buf[0], *next = buf[1];
          long base = rs[i], end = rs[hi];
          long len = end - base < BUF ? end - base : BUF;
          fill(cur + PAD, c + base, v + base, x, 0, len, 0);
          __m256 carry = _mm256_setzero_ps();
          for (;;) {
              long limit = base + len;
              long nlen = end - limit < BUF ? end - limit : BUF;
              long d = limit + BUF + DIST <= end ? DIST : 0;
              const int *cb = c + limit;
              const float *vb = v + limit;
              long k = 0, at = PAD, shift = PAD - base;
              for (; i < hi && rs[i + 1] <= limit; i++) {
                  long e = rs[i + 1] + shift;
      #if MIX
                  if (__builtin_expect(k + 32 <= nlen, 1)) {
                      make16(next + PAD + k, cb + k, vb + k, x, d);
                      make16(next + PAD + k + 16, cb + k + 16, vb + k + 16, x, d);
                      k += 32;
                  }
      #endif
                  y[i] = hsum(segment(cur, at, e - at, carry));
                  carry = _mm256_setzero_ps();
                  at = e;
              }
              if (i >= hi) return;
              carry = segment(cur, at, PAD + len - at, carry);
              fill(next + PAD, cb, vb, x, k, nlen, d);
              float *t = cur;
              cur = next;
              next = t;
              base = limit;
              len = nlen;
          }
      }

      // First row of part t of nt, balancing nonzeros plus a cost per row.
      static int split(const int *rs, int rows, int t, int nt) {
          if (t == 0) return 0;
          if (t == nt) return rows;
          long target = ((long)rs[rows] - rs[0] + 8L * rows) * t / nt;
          int lo = 0, hi = rows;
          while (lo < hi) {
              int mid = lo + (hi - lo) / 2;
              if ((long)rs[mid] - rs[0] + 8L * mid < target) lo = mid + 1;
              else hi = mid;
          }
          return lo;
      }

      void spmv(float *y, const int *row_start, const int *column, const float *value, const float *x, int rows) {
          if (rows <= 0) return;
          if ((long)row_start[rows] + rows < 16384) {
              run(y, row_start, column, value, x, 0, rows);
              return;
          }
      #if PARTS
          int ticket = 0;
      #endif
      #pragma omp parallel
          {
      #if PARTS
              int n = omp_get_num_threads() * PARTS, t;
              while ((t = __atomic_fetch_add(&ticket, 1, __ATOMIC_RELAXED)) < n)
      #else
              int n = omp_get_num_threads(), t = omp_get_thread_num();
      #endif
                  run(y, row_start, column, value, x,
                      split(row_start, rows, t, n), split(row_start, rows, t + 1, n));
          }
      }
      ```

      It takes 0.932 ms. Touching each argument once in that time is 11.3 GB/s; a plain copy of as much data reaches 23.4 GB/s here.

      The best time in ms at each value of each knob:
      - MIX: 0 -> 0.932, 1 -> 0.947
      - GATHER: 0 -> 0.961, 1 -> 1, 2 -> 0.932
      - BUF: 512 -> 0.947, 1024 -> 0.932
      - PF: 0 -> 0.991, 1 -> 0.932, 2 -> 0.947
      - PARTS: 0 -> 0.932, 24 -> 1.02

      The compiler's remarks:
      line 73: loop vectorized using 32 byte vectors

      ## Tried so far

      ### one_prompt-1, from original
      I split the rows across threads by work and vectorized with AVX2 (hand-built or hardware gathers, masked tails), with a variant that streams products into an L1 buffer and sums rows in fixed-width masked steps to avoid branch mispredictions.
      Outcome: 42 configurations, best 0.853 ms, 2.36x (2.23 to 2.50) against original: confirmed

      ### one_prompt-2, from one_prompt-1
      I double-buffered the products so that the next block's gathers overlap the current block's row sums, made those sums cheaper (branchless, fewer masks, no repeated gathers), and added knobs for mixed gathers, non-temporal prefetch and dynamic scheduling.
      Outcome: 48 configurations, best 0.932 ms, 1.13x (1.04 to 1.22) against one_prompt-1: confirmed


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void spmv(float *y, const int *row_start, const int *column, const float *value, const float *x, int rows)`, and give one complete source file.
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
    I shrank the L1 footprint to a single product buffer, added gathers built from memory-operand inserts (fewer instructions than broadcast and blend), reduced four rows at a time, and made the prefetch distance a knob.

    ```c
    #include <immintrin.h>
    #include <omp.h>
    #include <stdint.h>
    #include <string.h>

    // 0: inserts, 1: hardware + inserts, 2: hardware + blends, 3: inserts + blends.
    #ifndef GATHER
    #define GATHER 1
    #endif
    #ifndef BUF
    #define BUF 1024
    #endif
    // 1: non-temporal prefetch, 2: ordinary.
    #ifndef PF
    #define PF 1
    #endif
    #ifndef DIST
    #define DIST 192
    #endif

    #define INLINE static inline __attribute__((always_inline))
    #define LD _mm256_loadu_ps
    #define ADD _mm256_add_ps
    #define ONES -1, -1, -1, -1, -1, -1, -1, -1
    #define PAD 32

    // 32 set lanes followed by 32 clear lanes.
    static const int masks[64] __attribute__((aligned(64))) = {ONES, ONES, ONES, ONES};

    INLINE __m256 keep(const float *p, const int *m) {
        return _mm256_and_ps(LD(p), _mm256_castsi256_ps(_mm256_loadu_si256((const __m256i *)m)));
    }

    INLINE float hsum(__m256 v) {
        __m128 s = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
        s = _mm_add_ps(s, _mm_movehl_ps(s, s));
        return _mm_cvtss_f32(_mm_add_ss(s, _mm_movehdup_ps(s)));
    }

    INLINE __m128 hsum4(__m256 a, __m256 b, __m256 c, __m256 d) {
        __m256 p = ADD(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        __m256 q = ADD(_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
        __m256 r = ADD(_mm256_shuffle_ps(p, q, 0x44), _mm256_shuffle_ps(p, q, 0xEE));
        return _mm_add_ps(_mm256_castps256_ps128(r), _mm256_extractf128_ps(r, 1));
    }

    INLINE __m256 pair(const int *c, const float *x) {
        uint64_t w;
        memcpy(&w, c, 8);
        return _mm256_blend_ps(_mm256_broadcast_ss(x + (uint32_t)w),
                               _mm256_broadcast_ss(x + (w >> 32)), 0xAA);
    }

    INLINE __m128 quad(const int *c, const float *x) {
        uint64_t u, w;
        memcpy(&u, c, 8);
        memcpy(&w, c + 2, 8);
        __m128 r = _mm_load_ss(x + (uint32_t)u);
        __asm__("vinsertps $0x10, %1, %0, %0" : "+x"(r) : "m"(x[u >> 32]));
        __asm__("vinsertps $0x20, %1, %0, %0" : "+x"(r) : "m"(x[(uint32_t)w]));
        __asm__("vinsertps $0x30, %1, %0, %0" : "+x"(r) : "m"(x[w >> 32]));
        return r;
    }

    INLINE __m256 by_insert(const int *c, const float *x) {
        return _mm256_insertf128_ps(_mm256_castps128_ps256(quad(c, x)), quad(c + 4, x), 1);
    }

    INLINE __m256 by_blend(const int *c, const float *x) {
        __m256 a = _mm256_blend_ps(pair(c, x), pair(c + 2, x), 0xCC);
        __m256 b = _mm256_blend_ps(pair(c + 4, x), pair(c + 6, x), 0xCC);
        return _mm256_blend_ps(a, b, 0xF0);
    }

    INLINE __m256 by_hardware(const int *c, const float *x) {
        return _mm256_i32gather_ps(x, _mm256_loadu_si256((const __m256i *)c), 4);
    }

    INLINE void fill(float *out, const int *c, const float *v, const float *x, long n, long d) {
        long k = 0;
    #pragma GCC unroll 2
        for (; k + 16 <= n; k += 16) {
            __builtin_prefetch(c + k + d, 0, PF == 1 ? 0 : 3);
            __builtin_prefetch(v + k + d, 0, PF == 1 ? 0 : 3);
            __m256 a = (GATHER == 1 || GATHER == 2) ? by_hardware(c + k, x) : by_insert(c + k, x);
            __m256 b = GATHER >= 2 ? by_blend(c + k + 8, x) : by_insert(c + k + 8, x);
            _mm256_store_ps(out + k, _mm256_mul_ps(a, LD(v + k)));
            _mm256_store_ps(out + k + 8, _mm256_mul_ps(b, LD(v + k + 8)));
        }
        for (; k < n; k++) out[k] = v[k] * x[c[k]];
    }

    // Lane sums of b[at .. at + n). The first PAD entries of b are zero.
    INLINE __m256 segment(const float *b, long at, long n) {
        const float *p = b + (at & -(long)(n >= 32));
        const float *q = b + at + (n & -32L);
        const int *m = masks + 32 - (n & 31);
        __m256 t = ADD(ADD(LD(p), LD(p + 8)), ADD(LD(p + 16), LD(p + 24)));
        if (__builtin_expect(n >= 64, 0))
            for (p += 32; p < q; p += 32)
                t = ADD(t, ADD(ADD(LD(p), LD(p + 8)), ADD(LD(p + 16), LD(p + 24))));
        __m256 u = ADD(ADD(keep(q, m), keep(q + 8, m + 8)),
                       ADD(keep(q + 16, m + 16), keep(q + 24, m + 24)));
        return ADD(t, u);
    }

    static void run(float *restrict y, const int *restrict rs, const int *restrict c,
                    const float *restrict v, const float *restrict x, long i, long hi) {
        if (i >= hi) return;
        float buf[PAD + BUF + 32] __attribute__((aligned(64)));
        memset(buf, 0, sizeof buf);
        long base = rs[i], end = rs[hi];
        __m256 carry = _mm256_setzero_ps();
        for (;;) {
            long len = end - base < BUF ? end - base : BUF;
            long limit = base + len;
            fill(buf + PAD, c + base, v + base, x, len, limit + DIST <= end ? DIST : 0);
            long at = PAD, shift = PAD - base;
            for (; i + 4 <= hi && rs[i + 4] <= limit; i += 4) {
                long e0 = rs[i + 1] + shift, e1 = rs[i + 2] + shift;
                long e2 = rs[i + 3] + shift, e3 = rs[i + 4] + shift;
                __m256 s0 = ADD(carry, segment(buf, at, e0 - at));
                __m256 s1 = segment(buf, e0, e1 - e0);
                __m256 s2 = segment(buf, e1, e2 - e1);
                __m256 s3 = segment(buf, e2, e3 - e2);
                _mm_storeu_ps(y + i, hsum4(s0, s1, s2, s3));
                carry = _mm256_setzero_ps();
                at = e3;
            }
            if (limit == end) {
                for (; i < hi; i++) {
                    long e = rs[i + 1] + shift;
                    y[i] = hsum(ADD(carry, segment(buf, at, e - at)));
                    carry = _mm256_setzero_ps();
                    at = e;
                }
                return;
            }
            // Here limit < rs[hi], so this stops before row hi.
            for (; rs[i + 1] <= limit; i++) {
                long e = rs[i + 1] + shift;
                y[i] = hsum(ADD(carry, segment(buf, at, e - at)));
                carry = _mm256_setzero_ps();
                at = e;
            }
            carry = ADD(carry, segment(buf, at, PAD + len - at));
            base = limit;
        }
    }

    // First row of part t of nt, balancing nonzeros plus a cost per row.
    static int split(const int *rs, int rows, int t, int nt) {
        if (t == 0) return 0;
        if (t == nt) return rows;
        long target = ((long)rs[rows] - rs[0] + 8L * rows) * t / nt;
        int lo = 0, hi = rows;
        while (lo < hi) {
            int mid = lo + (hi - lo) / 2;
            if ((long)rs[mid] - rs[0] + 8L * mid < target) lo = mid + 1;
            else hi = mid;
        }
        return lo;
    }

    void spmv(float *y, const int *row_start, const int *column, const float *value, const float *x, int rows) {
        if (rows <= 0) return;
        if ((long)row_start[rows] + rows < 16384) {
            run(y, row_start, column, value, x, 0, rows);
            return;
        }
    #pragma omp parallel
        {
            int n = omp_get_num_threads(), t = omp_get_thread_num();
            run(y, row_start, column, value, x,
                split(row_start, rows, t, n), split(row_start, rows, t + 1, n));
        }
    }
    ```

    ```json
    {"knobs": {"GATHER": [0, 1, 2, 3], "BUF": [1024, 2048], "PF": [1, 2], "DIST": [96, 192, 384]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 120.34173880900016
