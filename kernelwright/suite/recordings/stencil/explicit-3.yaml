version: 1
ended: 1798210122.8043659
request:
  place:
    kernel: stencil
    stage: explicit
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

      It is timed with grid[1024 x 1024], rows=1024, cols=1024, steps=20.
      The original takes 56.6 ms.
      The original is the specification:

      ```c
      // Jacobi sweeps of the five-point heat stencil, in place. The border is held fixed.
      #include <stdlib.h>
      #include <string.h>

      void stencil(float *grid, int rows, int cols, int steps) {
          float *old = malloc(sizeof(float) * rows * cols);
          for (int step = 0; step < steps; step++) {
              memcpy(old, grid, sizeof(float) * rows * cols);
              for (int i = 1; i < rows - 1; i++)
                  for (int j = 1; j < cols - 1; j++)
                      grid[i * cols + j] = 0.2f * (old[i * cols + j] + old[(i - 1) * cols + j] + old[(i + 1) * cols + j] +
                                                   old[i * cols + j - 1] + old[i * cols + j + 1]);
          }
          free(old);
      }
      ```

      This is explicit-2, the version to improve:

      ```c
      // Jacobi sweeps of the five-point heat stencil, time-skewed through a ring of rows,
      // with shared diagonal sums and deferred scaling.
      #include <immintrin.h>
      #include <omp.h>
      #include <stddef.h>
      #include <stdint.h>
      #include <stdlib.h>
      #include <string.h>

      #ifndef RB
      #define RB 4 /* rows updated together, at most 8 */
      #endif
      #ifndef TB
      #define TB 20 /* time steps fused per pass, at most 20 */
      #endif
      #ifndef SW
      #define SW 1024 /* largest strip width, at least 2 * TB + 2 */
      #endif
      #ifndef MIX
      #define MIX 1 /* additions per point on the FMA pipes: 0 -> one, 1 -> one and a half */
      #endif

      #define INLINE static inline __attribute__((always_inline))
      #define NOINLINE static __attribute__((noinline))

      INLINE int imin(int a, int b) { return a < b ? a : b; }
      INLINE int imax(int a, int b) { return a > b ? a : b; }

      INLINE __m256 load2(const float *lo, const float *hi) {
          return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(lo)), _mm_loadu_ps(hi), 1);
      }

      // 8x8 transpose with source stride ss and destination stride ds.
      INLINE void transpose8(const float *s, size_t ss, float *d, size_t ds) {
      #pragma GCC unroll 2
          for (int h = 0; h < 8; h += 4) {
              __m256 a = load2(s + h, s + 4 * ss + h);
              __m256 b = load2(s + ss + h, s + 5 * ss + h);
              __m256 c = load2(s + 2 * ss + h, s + 6 * ss + h);
              __m256 e = load2(s + 3 * ss + h, s + 7 * ss + h);
              __m256 t0 = _mm256_unpacklo_ps(a, b), t1 = _mm256_unpackhi_ps(a, b);
              __m256 t2 = _mm256_unpacklo_ps(c, e), t3 = _mm256_unpackhi_ps(c, e);
              _mm256_storeu_ps(d + (h + 0) * ds, _mm256_shuffle_ps(t0, t2, 0x44));
              _mm256_storeu_ps(d + (h + 1) * ds, _mm256_shuffle_ps(t0, t2, 0xEE));
              _mm256_storeu_ps(d + (h + 2) * ds, _mm256_shuffle_ps(t1, t3, 0x44));
              _mm256_storeu_ps(d + (h + 3) * ds, _mm256_shuffle_ps(t1, t3, 0xEE));
          }
      }

      // Packed layout: lane k of vector j holds column k * W + j. Both buffers hold 8 * W floats.
      NOINLINE void pack(const float *s, float *d, int W) {
          if (W < 8) {
              for (int j = 0; j < W; j++)
                  for (int k = 0; k < 8; k++) d[8 * j + k] = s[k * W + j];
              return;
          }
          for (int j = 0; j < W - 8; j += 8) transpose8(s + j, W, d + 8 * j, 8);
          transpose8(s + (W - 8), W, d + 8 * (W - 8), 8);
      }

      NOINLINE void unpack(const float *s, float *d, int W) {
          if (W < 8) {
              for (int j = 0; j < W; j++)
                  for (int k = 0; k < 8; k++) d[k * W + j] = s[8 * j + k];
              return;
          }
          for (int j = 0; j < W - 8; j += 8) transpose8(s + 8 * j, 8, d + j, W);
          transpose8(s + 8 * (W - 8), 8, d + (W - 8), W);
      }

      INLINE __m256i absmax(__m256i m, __m256 v) {
          return _mm256_max_epi32(m, _mm256_and_si256(_mm256_castps_si256(v), _mm256_set1_epi32(0x7fffffff)));
      }

      // Copies n floats and tracks the largest magnitude (as bits, so NaN counts as large).
      INLINE __m256i copy_max(float *d, const float *s, int n, __m256i m) {
          if (n < 8) {
              for (int j = 0; j < n; j++) {
                  d[j] = s[j];
                  m = absmax(m, _mm256_set1_ps(s[j]));
              }
              return m;
          }
      #pragma GCC unroll 4
          for (long j = 0; j < n - 8; j += 8) {
              __m256 v = _mm256_loadu_ps(s + j);
              _mm256_storeu_ps(d + j, v);
              m = absmax(m, v);
          }
          __m256 v = _mm256_loadu_ps(s + (n - 8));
          _mm256_storeu_ps(d + (n - 8), v);
          return absmax(m, v);
      }

      // d = s * f. May be used in place when n is a multiple of 8.
      NOINLINE void copy_scale(float *d, const float *s, int n, float f) {
          if (n < 8) {
              for (int j = 0; j < n; j++) d[j] = s[j] * f;
              return;
          }
          const __m256 v = _mm256_set1_ps(f);
      #pragma GCC unroll 4
          for (long j = 0; j < n - 8; j += 8)
              _mm256_storeu_ps(d + j, _mm256_mul_ps(_mm256_loadu_ps(s + j), v));
          _mm256_storeu_ps(d + (n - 8), _mm256_mul_ps(_mm256_loadu_ps(s + (n - 8)), v));
      }

      typedef struct {
          __m256 lane;          // lane of the last column
          const float *e0, *e1; // original first and last column, per row
          int W, lastv;         // vectors per row; offset of the vector with the last column
          int fix0, fix1;       // whether the strip touches the left / right border
      } Strip;

      // Reads rows q[0..R+1]; the new value of row q[k+1] is written over q[k].
      // (down + right) of one point is (up + left) of its lower right neighbour.
      INLINE void sweep(float *const *q, const int R, const int scaled, const Strip *st, int row, const float *gain) {
          const __m256i from_prev = _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6);
          const __m256i from_next = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 0);
          const size_t end = (size_t)st->W * 8;
          float *r[RB + 2];
          __m256 c[RB + 1], d[RB + 1];

      #pragma GCC unroll 10
          for (int k = 0; k < R + 2; k++) r[k] = q[k];
      #pragma GCC unroll 8
          for (int k = 0; k < R; k++) {
              float *m = r[k + 1];
              c[k] = _mm256_load_ps(m);
              d[k] = _mm256_permutevar8x32_ps(_mm256_load_ps(m + end - 8), from_prev);
              _mm256_store_ps(m + end, _mm256_permutevar8x32_ps(c[k], from_next));
          }
          // d[0] is the left neighbour; d[k] is up + left for the other rows.
      #pragma GCC unroll 8
          for (int k = 1; k < R; k++) d[k] = _mm256_add_ps(d[k], c[k - 1]);

          __m256 one = _mm256_set1_ps(1.0f);
          __asm__("" : "+x"(one));

      #pragma GCC unroll 2
          for (size_t j = 0; j < end; j += 8) {
              __m256 part = _mm256_add_ps(d[0], _mm256_load_ps(r[0] + j));
              part = _mm256_fmadd_ps(c[0], one, part);
              d[0] = c[0];
      #pragma GCC unroll 8
              for (int k = 0; k < R; k++) {
                  __m256 next = part, diag;
                  c[k] = _mm256_load_ps(r[k + 1] + j + 8);
                  if (k + 1 < R) {
                      next = _mm256_fmadd_ps(c[k + 1], one, d[k + 1]);
                      diag = _mm256_add_ps(c[k], c[k + 1]);
                      d[k + 1] = diag;
                  } else {
                      diag = _mm256_add_ps(c[k], _mm256_load_ps(r[R + 1] + j));
                  }
                  __m256 s = (MIX && !(k & 1)) ? _mm256_fmadd_ps(diag, one, part) : _mm256_add_ps(part, diag);
                  if (scaled) s = _mm256_mul_ps(s, _mm256_set1_ps(0.2f));
                  _mm256_store_ps(r[k] + j, s);
                  part = next;
              }
          }

          const __m256 g = _mm256_set1_ps(*gain);
          if (st->fix0) {
              const float *e = st->e0 + row;
      #pragma GCC unroll 8
              for (int k = 0; k < R; k++) {
                  __m256 v = _mm256_mul_ps(_mm256_set1_ps(e[k]), g);
                  _mm256_store_ps(r[k], _mm256_blend_ps(_mm256_load_ps(r[k]), v, 1));
              }
          }
          if (st->fix1) {
              const float *e = st->e1 + row;
              const __m256 lane = st->lane;
              const size_t o = (size_t)st->lastv;
      #pragma GCC unroll 8
              for (int k = 0; k < R; k++) {
                  __m256 v = _mm256_mul_ps(_mm256_set1_ps(e[k]), g);
                  _mm256_store_ps(r[k] + o, _mm256_blendv_ps(_mm256_load_ps(r[k] + o), v, lane));
              }
          }
      }

      NOINLINE void sweep_block(float *const *q, const Strip *st, int row, const float *gain) {
          sweep(q, RB, 0, st, row, gain);
      }

      NOINLINE void sweep_row(float *const *q, const Strip *st, int row, const float *gain) {
          sweep(q, 1, 0, st, row, gain);
      }

      NOINLINE void sweep_row_scaled(float *const *q, const Strip *st, int row) {
          const float unit = 1.0f;
          sweep(q, 1, 1, st, row, &unit);
      }

      // Row i at time level t lives in ring slot (i - t) mod NSLOT.
      #define NSLOT (2 * TB + RB + 2)
      #define SLOT(i, t) (tab + (unsigned)((i) - (t) + NSLOT) % NSLOT)

      void stencil(float *grid, int rows, int cols, int steps) {
          if (rows < 3 || cols < 3 || steps < 1) return;
          const int ns = (cols - 1) / SW + 1;
          const int maxW = (imin(cols, SW + 2 * TB) + 7) / 8;
          const size_t stride = (size_t)((maxW + 110) / 128 * 128 + 18) * 8; // at least maxW + 1 vectors
          const size_t rowbytes = sizeof(float) * (size_t)cols;
          const int want = imax(1, imin(omp_get_max_threads(), rows / 32));

          // Level t is stored multiplied by grow[t]; shrink[t] undoes that.
          float grow[TB + 1], shrink[TB + 1];
          double power = 1.0;
          for (int t = 0; t <= TB; t++) {
              shrink[t] = (float)power;
              grow[t] = (float)(1.0 / power);
              power *= (double)0.2f;
          }

      #pragma omp parallel num_threads(want)
          {
              const int nt = omp_get_num_threads(), id = omp_get_thread_num();
              const int a = (int)((long long)rows * id / nt);
              const int b = (int)((long long)rows * (id + 1) / nt);
              const size_t band = (size_t)(b - a) + 2 * TB;
              const size_t nhalo = nt > 1 ? (size_t)TB * cols : 0;
              const size_t nside = ns > 1 ? (size_t)(b - a) * TB : 0;
              void *raw = malloc(sizeof(float) * ((NSLOT + 4) * stride + 2 * nhalo + 2 * band + nside) + 64);
              if (!raw) abort();
              float *ring = (float *)(((uintptr_t)raw + 63) & ~(uintptr_t)63);
              float *tin = ring + NSLOT * stride;
              float *tout = tin + stride;
              float *top = tout + stride;
              float *bottom = top + stride;
              float *above = bottom + stride;
              float *below = above + nhalo;
              float *e0 = below + nhalo;
              float *e1 = e0 + band;
              float *side = e1 + band; // original last columns of the previous strip
              float *tab[NSLOT + RB + 2];
              for (int k = 0; k < NSLOT + RB + 2; k++) tab[k] = ring + (k % NSLOT) * stride;

              for (int left = steps; left > 0; left -= TB) {
                  const int T = imin(left, TB);
                  const int lo = imax(0, a - T), hi = imin(rows, b + T);
                  const __m256i limit = _mm256_castps_si256(_mm256_set1_ps(1e38f * shrink[T]));

                  // Snapshot the neighbours' rows before anyone overwrites them.
                  if (left != steps) {
      #pragma omp barrier
                  }
                  memcpy(above, grid + (size_t)lo * cols, (a - lo) * rowbytes);
                  memcpy(below, grid + (size_t)b * cols, (hi - b) * rowbytes);
      #pragma omp barrier

                  for (int s = 0; s < ns; s++) {
                      const int c0 = (int)((long long)cols * s / ns);
                      const int c1 = (int)((long long)cols * (s + 1) / ns);
                      const int x0 = imax(0, c0 - T), x1 = imin(cols, c1 + T);
                      const int w0 = imax(c0, 1), w1 = imin(c1, cols - 1);
                      const int n = x1 - x0, h = c0 - x0, W = (n + 7) / 8;
                      const int lines = (x1 - c0 + 15) / 16;
                      const int chunk = RB * lines / T + 1;
                      int scaled = 0;

                      Strip st;
                      st.lane = _mm256_castsi256_ps(_mm256_cmpeq_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                                                       _mm256_set1_epi32((n - 1) / W)));
                      st.e0 = e0;
                      st.e1 = e1;
                      st.W = W;
                      st.lastv = (n - 1) % W * 8;
                      st.fix0 = x0 == 0;
                      st.fix1 = x1 == cols;
                      for (int j = n; j < 8 * W; j++) tin[j] = 0.0f;

                      for (int p = lo; p - T < b; p += RB) {
                          __m256i big = _mm256_setzero_si256();
                          for (int i = p; i < imin(p + RB, hi); i++) {
                              const int own = i >= a && i < b;
                              const float *src = own     ? grid + (size_t)i * cols
                                                 : i < a ? above + (size_t)(i - lo) * cols
                                                         : below + (size_t)(i - b) * cols;
                              if (h) big = copy_max(tin, own ? side + (size_t)(i - a) * TB : src + x0, h, big);
                              big = copy_max(tin + h, src + c0, x1 - c0, big);
                              if (own && s + 1 < ns)
                                  memcpy(side + (size_t)(i - a) * TB, src + (c1 - T), sizeof(float) * T);
                              e0[i - lo] = tin[0];
                              e1[i - lo] = tin[n - 1];
                              float *dst = *SLOT(i, 0);
                              pack(tin, dst, W);
                              if (i == 0) memcpy(top, dst, (size_t)W * 32);
                              if (i == rows - 1) memcpy(bottom, dst, (size_t)W * 32);
                          }

                          // Deferred scaling could overflow: bring the live rows back to
                          // their true values and scale at every step from here on.
                          if (!scaled && _mm256_movemask_epi8(_mm256_cmpgt_epi32(big, limit))) {
                              scaled = 1;
                              for (int t = 1; t < T; t++)
                                  for (int i = imax(lo, p - t - 2); i < p - t; i++) {
                                      float *m = *SLOT(i, t);
                                      copy_scale(m, m, 8 * W, shrink[t]);
                                  }
                          }

                          int prow = imax(p + RB, a), pline = 0;
                          const int pend = imin(p + 2 * RB, b);

                          for (int t = 1; t <= T; t++) {
                              if (prow < pend) {
                                  const float *f = grid + (size_t)prow * cols + c0;
                                  const int e = imin(pline + chunk + chunk / 2, lines);
                                  for (; pline < e; pline++) _mm_prefetch((const char *)(f + 16 * pline), _MM_HINT_T1);
                                  if (pline == lines) {
                                      pline = 0;
                                      prow++;
                                  }
                              }

                              const int i0 = imax(p - t, imax(0, a - (T - t)));
                              const int i1 = imin(p - t + RB, imin(rows, b + (T - t)));
                              if (!scaled && i1 - i0 == RB && i0 > 0 && i1 < rows) {
                                  sweep_block(SLOT(i0, t), &st, i0 - lo, grow + t);
                              } else {
                                  for (int i = i0; i < i1; i++) {
                                      float **q = SLOT(i, t);
                                      if (i == 0 || i == rows - 1)
                                          copy_scale(q[0], i == 0 ? top : bottom, 8 * W, scaled ? 1.0f : grow[t]);
                                      else if (scaled)
                                          sweep_row_scaled(q, &st, i - lo);
                                      else
                                          sweep_row(q, &st, i - lo, grow + t);
                                  }
                              }
                          }

                          const int o0 = imax(p - T, imax(a, 1));
                          const int o1 = imin(p - T + RB, imin(b, rows - 1));
                          for (int i = o0; i < o1; i++) {
                              unpack(*SLOT(i, T), tout, W);
                              copy_scale(grid + (size_t)i * cols + w0, tout + (w0 - x0), w1 - w0,
                                         scaled ? 1.0f : shrink[T]);
                          }
                      }
                  }
              }
              free(raw);
          }
      }
      ```

      It takes 1.61 ms. Touching each argument once in that time is 2.61 GB/s; a plain copy of as much data reaches 24.3 GB/s here.

      The best time in ms at each value of each knob:
      - RB: 3 -> 1.86, 4 -> 1.61, 5 -> 1.67, 6 -> 1.74
      - TB: 10 -> 1.83, 20 -> 1.61
      - SW: 352 -> 1.74, 512 -> 1.86, 1024 -> 1.61
      - MIX: 0 -> 1.73, 1 -> 1.61

      The compiler's remarks:
      line 53: loop vectorized using 16 byte vectors
      line 98: loop vectorized using 16 byte vectors
      line 239: loop vectorized using 32 byte vectors

      ## Tried so far

      ### explicit-1, from original
      I fused the time steps into one skewed wavefront per thread, which streams its band of rows through a small cache-resident ring buffer and updates several rows at a time in place, in a lane-transposed layout that keeps left and right neighbours in registers (not compiled or timed here).
      Outcome: 48 configurations, best 1.94 ms, 6.29x (5.82 to 6.81) against original: confirmed

      ### explicit-2, from explicit-1
      I cut the inner loop from five vector operations per point to about three, by carrying an independent diagonal pair sum per row in registers and applying the 0.2 factor once per pass (with per-step scaling if the data could overflow), and added column strips so the active rows fit in L1 (not compiled or timed here).
      Outcome: 48 configurations, best 1.61 ms, 1.18x (1.09 to 1.28) against explicit-1: confirmed


      ## Task

      Divide the work among OpenMP threads, with as few barriers as possible, and keep small inputs serial.

      ## Rules

      - Keep the entry point `void stencil(float *grid, int rows, int cols, int steps)`, and give one complete source file.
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
  parent: explicit-2
reply:
  text: |
    I made the threads' row bands fully independent (shared rows are snapshotted before the fork, so each 20-step pass has only its join, and small inputs stay serial) and cut each thread's overhead by transposing directly from and to the grid and adding a steady-state loop over the time levels (not compiled or timed here).

    ```c
    // Jacobi sweeps of the five-point heat stencil: independent bands of rows, each
    // time-skewed through a ring of rows, with shared diagonal sums and deferred scaling.
    #include <immintrin.h>
    #include <omp.h>
    #include <stddef.h>
    #include <stdint.h>
    #include <stdlib.h>
    #include <string.h>

    #ifndef RB
    #define RB 4 /* rows updated together, at most 8 */
    #endif
    #ifndef TB
    #define TB 20 /* time steps fused per pass, at most 20 */
    #endif
    #ifndef SW
    #define SW 1024 /* largest strip width, at least 128 */
    #endif
    #ifndef MIX
    #define MIX 1 /* additions per point on the FMA pipes: 0 -> one, 1 -> one and a half */
    #endif
    #ifndef UNR
    #define UNR 4 /* unrolling of the inner loop */
    #endif
    #ifndef COMPACT
    #define COMPACT 0 /* store narrow ring rows back to back */
    #endif
    #ifndef GRAIN
    #define GRAIN 200000 /* least point updates per thread and pass */
    #endif

    #define HALO ((TB + 3) / 4 * 4)

    // Row i at time level t lives in ring slot (i - t) mod NSLOT.
    #define NSLOT (2 * TB + RB + 2)
    #define SLOT(i, t) (tab + (unsigned)((i) - (t) + NSLOT) % NSLOT)

    #define INLINE static inline __attribute__((always_inline))
    #define NOINLINE static __attribute__((noinline))
    #define PRAGMA(x) _Pragma(#x)
    #define UNROLL(n) PRAGMA(GCC unroll n)

    INLINE int imin(int a, int b) { return a < b ? a : b; }
    INLINE int imax(int a, int b) { return a > b ? a : b; }

    INLINE __m256 load2(const float *lo, const float *hi) {
        return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(lo)), _mm_loadu_ps(hi), 1);
    }

    // Largest magnitude as bits, so NaN counts as large.
    INLINE __m256i absmax(__m256i m, __m256 v) {
        return _mm256_max_epi32(m, _mm256_and_si256(_mm256_castps_si256(v), _mm256_set1_epi32(0x7fffffff)));
    }

    // Transposes 8 rows (stride ss) of 4 floats into 4 vectors.
    INLINE void transpose84(const float *s, size_t ss, __m256 *o) {
        __m256 a = load2(s, s + 4 * ss);
        __m256 b = load2(s + ss, s + 5 * ss);
        __m256 c = load2(s + 2 * ss, s + 6 * ss);
        __m256 e = load2(s + 3 * ss, s + 7 * ss);
        __m256 t0 = _mm256_unpacklo_ps(a, b), t1 = _mm256_unpackhi_ps(a, b);
        __m256 t2 = _mm256_unpacklo_ps(c, e), t3 = _mm256_unpackhi_ps(c, e);
        o[0] = _mm256_shuffle_ps(t0, t2, 0x44);
        o[1] = _mm256_shuffle_ps(t0, t2, 0xEE);
        o[2] = _mm256_shuffle_ps(t1, t3, 0x44);
        o[3] = _mm256_shuffle_ps(t1, t3, 0xEE);
    }

    INLINE __m256i pack4(const float *s, size_t ss, float *d, __m256i m) {
        __m256 o[4];
        transpose84(s, ss, o);
    #pragma GCC unroll 4
        for (int k = 0; k < 4; k++) {
            _mm256_store_ps(d + 8 * k, o[k]);
            m = absmax(m, o[k]);
        }
        return m;
    }

    // Packed layout: lane k of vector j holds column k * W + j. Both buffers hold 8 * W floats.
    // Returns nonzero if some magnitude exceeds limit.
    NOINLINE int pack(const float *s, float *d, long W, float limit) {
        __m256i m = _mm256_setzero_si256();
        if (W < 4) {
            for (long j = 0; j < W; j++) {
                for (int k = 0; k < 8; k++) d[8 * j + k] = s[k * W + j];
                m = absmax(m, _mm256_load_ps(d + 8 * j));
            }
        } else {
            for (long j = 0; j < W - 4; j += 4) m = pack4(s + j, W, d + 8 * j, m);
            m = pack4(s + (W - 4), W, d + 8 * (W - 4), m);
        }
        return _mm256_movemask_epi8(_mm256_cmpgt_epi32(m, _mm256_castps_si256(_mm256_set1_ps(limit))));
    }

    INLINE void unpack8(const float *s, float *d, size_t ds, __m256 f) {
    #pragma GCC unroll 2
        for (int h = 0; h < 8; h += 4) {
            __m256 o[4];
            transpose84(s + h, 8, o);
    #pragma GCC unroll 4
            for (int k = 0; k < 4; k++) _mm256_storeu_ps(d + (h + k) * ds, _mm256_mul_ps(o[k], f));
        }
    }

    NOINLINE void unpack(const float *s, float *d, long W, float f) {
        if (W < 8) {
            for (long j = 0; j < W; j++)
                for (int k = 0; k < 8; k++) d[k * W + j] = s[8 * j + k] * f;
            return;
        }
        const __m256 v = _mm256_set1_ps(f);
        for (long j = 0; j < W - 8; j += 8) unpack8(s + 8 * j, d + j, W, v);
        unpack8(s + 8 * (W - 8), d + (W - 8), W, v);
    }

    // d = s * f over W vectors. May be used in place.
    NOINLINE void copy_scale(float *d, const float *s, long W, float f) {
        const __m256 v = _mm256_set1_ps(f);
    #pragma GCC unroll 4
        for (long j = 0; j < W; j++) _mm256_store_ps(d + 8 * j, _mm256_mul_ps(_mm256_load_ps(s + 8 * j), v));
    }

    typedef struct {
        __m256 lane;          // lane of the last column
        const float *e0, *e1; // original first and last column, per row
        int W, lastv;         // vectors per row; offset of the vector with the last column
        int fix0, fix1;       // whether the strip touches the left / right border
    } Strip;

    // Reads rows q[0..R+1]; the new value of row q[k+1] is written over q[k].
    // (down + right) of one point is (up + left) of its lower right neighbour.
    INLINE void sweep(float *const *q, const int R, const int scaled, const Strip *st, int row, const float *gain) {
        const __m256i from_prev = _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6);
        const __m256i from_next = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 0);
        const size_t end = (size_t)st->W * 8;
        float *r[RB + 2];
        __m256 c[RB + 1], d[RB + 1];

    #pragma GCC unroll 10
        for (int k = 0; k < R + 2; k++) r[k] = q[k];
    #pragma GCC unroll 8
        for (int k = 0; k < R; k++) {
            float *m = r[k + 1];
            c[k] = _mm256_load_ps(m);
            d[k] = _mm256_permutevar8x32_ps(_mm256_load_ps(m + end - 8), from_prev);
            _mm256_store_ps(m + end, _mm256_permutevar8x32_ps(c[k], from_next));
        }
        // d[0] is the left neighbour; d[k] is up + left for the other rows.
    #pragma GCC unroll 8
        for (int k = 1; k < R; k++) d[k] = _mm256_add_ps(d[k], c[k - 1]);

        __m256 one = _mm256_set1_ps(1.0f);
        __asm__("" : "+x"(one));

        UNROLL(UNR)
        for (size_t j = 0; j < end; j += 8) {
            __m256 part = _mm256_add_ps(d[0], _mm256_load_ps(r[0] + j));
            part = _mm256_fmadd_ps(c[0], one, part);
            d[0] = c[0];
    #pragma GCC unroll 8
            for (int k = 0; k < R; k++) {
                __m256 next = part, diag;
                c[k] = _mm256_load_ps(r[k + 1] + j + 8);
                if (k + 1 < R) {
                    next = _mm256_fmadd_ps(c[k + 1], one, d[k + 1]);
                    diag = _mm256_add_ps(c[k], c[k + 1]);
                    d[k + 1] = diag;
                } else {
                    diag = _mm256_add_ps(c[k], _mm256_load_ps(r[R + 1] + j));
                }
                __m256 s = (MIX && !(k & 1)) ? _mm256_fmadd_ps(diag, one, part) : _mm256_add_ps(part, diag);
                if (scaled) s = _mm256_mul_ps(s, _mm256_set1_ps(0.2f));
                _mm256_store_ps(r[k] + j, s);
                part = next;
            }
        }

        const __m256 g = _mm256_set1_ps(*gain);
        if (st->fix0) {
            const float *e = st->e0 + row;
    #pragma GCC unroll 8
            for (int k = 0; k < R; k++) {
                __m256 v = _mm256_mul_ps(_mm256_set1_ps(e[k]), g);
                _mm256_store_ps(r[k], _mm256_blend_ps(_mm256_load_ps(r[k]), v, 1));
            }
        }
        if (st->fix1) {
            const float *e = st->e1 + row;
            const __m256 lane = st->lane;
            const size_t o = (size_t)st->lastv;
    #pragma GCC unroll 8
            for (int k = 0; k < R; k++) {
                __m256 v = _mm256_mul_ps(_mm256_set1_ps(e[k]), g);
                _mm256_store_ps(r[k] + o, _mm256_blendv_ps(_mm256_load_ps(r[k] + o), v, lane));
            }
        }
    }

    NOINLINE void sweep_block(float *const *q, const Strip *st, int row, const float *gain) {
        sweep(q, RB, 0, st, row, gain);
    }

    NOINLINE void sweep_row(float *const *q, const Strip *st, int row, const float *gain) {
        sweep(q, 1, 0, st, row, gain);
    }

    NOINLINE void sweep_row_scaled(float *const *q, const Strip *st, int row) {
        const float unit = 1.0f;
        sweep(q, 1, 1, st, row, &unit);
    }

    // Prefetches columns [from, to) of RB rows.
    INLINE void prefetch_rows(const float *f, size_t cols, int from, int to) {
        for (long j = from; j < to; j += 16) {
    #pragma GCC unroll 8
            for (int k = 0; k < RB; k++) _mm_prefetch((const char *)(f + k * cols + j), _MM_HINT_T1);
        }
    }

    typedef struct {
        float *grid;
        int rows, cols, ns, T;
        size_t stride, band;
        // Level t is stored multiplied by grow[t]; shrink[t] undoes that.
        float grow[TB + 1], shrink[TB + 1];
    } Job;

    // First column of strip s, placed so that strips with halos are multiples of 8 wide.
    INLINE int cut(int cols, int s, int ns) {
        if (s == 0) return 0;
        if (s == ns) return cols;
        return (int)((((long long)cols * s / ns + HALO + 4) & ~7LL) - HALO);
    }

    // Advances rows [a, b) by T steps. Touches no other rows of the grid.
    NOINLINE void run_band(const Job *job, int a, int b, const float *above, const float *below, float *ring) {
        float *const grid = job->grid;
        const int rows = job->rows, cols = job->cols, ns = job->ns, T = job->T;
        const size_t stride = job->stride;
        const float *grow = job->grow, *shrink = job->shrink;
        const int lo = imax(0, a - T), hi = imin(rows, b + T);
        const float limit = 1e38f * shrink[T];

        float *tin = ring + NSLOT * stride;
        float *tout = tin + stride;
        float *top = tout + stride;
        float *bottom = top + stride;
        float *e0 = bottom + stride;
        float *e1 = e0 + job->band;
        float *side = e1 + job->band; // finished last columns of the previous strip
        float *tab[NSLOT + RB + 2];
        for (int k = 0; k < NSLOT + RB + 2; k++) tab[k] = ring + (k % NSLOT) * stride;

        for (int s = 0; s < ns; s++) {
            const int first = s == 0, last = s + 1 == ns;
            const int x0 = first ? 0 : cut(cols, s, ns) - HALO;
            const int x1 = last ? cols : cut(cols, s + 1, ns) + HALO;
            const int n = x1 - x0, W = (n + 7) / 8;
            const int direct = n == 8 * W;
            const int chunk = 16 * (((n + 15) / 16 + T - 1) / T);
            int scaled = 0;

            Strip st;
            st.lane = _mm256_castsi256_ps(
                _mm256_cmpeq_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32((n - 1) / W)));
            st.e0 = e0;
            st.e1 = e1;
            st.W = W;
            st.lastv = (n - 1) % W * 8;
            st.fix0 = first;
            st.fix1 = last;
            for (int j = n; j < 8 * W; j++) tin[j] = 0.0f;

            for (int p = lo; p - T < b; p += RB) {
                int big = 0;
                for (int i = p; i < imin(p + RB, hi); i++) {
                    const float *src = i < a   ? above + (size_t)(i - lo) * cols
                                       : i < b ? grid + (size_t)i * cols
                                               : below + (size_t)(i - b) * cols;
                    src += x0;
                    e0[i - lo] = src[0];
                    e1[i - lo] = src[n - 1];
                    if (!direct) {
                        memcpy(tin, src, sizeof(float) * (size_t)n);
                        src = tin;
                    }
                    float *dst = *SLOT(i, 0);
                    big |= pack(src, dst, W, limit);
                    if (i == 0) memcpy(top, dst, (size_t)W * 32);
                    if (i == rows - 1) memcpy(bottom, dst, (size_t)W * 32);
                }

                // Deferred scaling could overflow: bring the live rows back to
                // their true values and scale at every step from here on.
                if (!scaled && big) {
                    scaled = 1;
                    for (int t = 1; t < T; t++)
                        for (int i = imax(lo, p - t - 2); i < p - t; i++) {
                            float *m = *SLOT(i, t);
                            copy_scale(m, m, W, shrink[t]);
                        }
                }

                const int ahead = p + RB >= a && p + 2 * RB <= b;
                const float *f = ahead ? grid + (size_t)(p + RB) * cols + x0 : grid;
                const int pn = ahead ? n : 0;

                if (!scaled && p - T >= imax(a, 1) && p + RB <= hi) {
                    // Steady state: every level is a full interior block.
                    int slot = p % NSLOT;
                    for (int t = 1, pos = 0; t <= T; t++, pos += chunk) {
                        slot -= 2;
                        if (slot < 0) slot += NSLOT;
                        prefetch_rows(f, cols, pos, imin(pos + chunk, pn));
                        sweep_block(tab + slot, &st, p - t - lo, grow + t);
                    }
                } else {
                    for (int t = 1, pos = 0; t <= T; t++, pos += chunk) {
                        prefetch_rows(f, cols, pos, imin(pos + chunk, pn));
                        const int i0 = imax(p - t, imax(0, a - (T - t)));
                        const int i1 = imin(p - t + RB, imin(rows, b + (T - t)));
                        if (!scaled && i1 - i0 == RB && i0 > 0 && i1 < rows) {
                            sweep_block(SLOT(i0, t), &st, i0 - lo, grow + t);
                        } else {
                            for (int i = i0; i < i1; i++) {
                                float **q = SLOT(i, t);
                                if (i == 0 || i == rows - 1)
                                    copy_scale(q[0], i == 0 ? top : bottom, W, scaled ? 1.0f : grow[t]);
                                else if (scaled)
                                    sweep_row_scaled(q, &st, i - lo);
                                else
                                    sweep_row(q, &st, i - lo, grow + t);
                            }
                        }
                    }
                }

                const int o0 = imax(p - T, imax(a, 1));
                const int o1 = imin(p - T + RB, imin(b, rows - 1));
                const float factor = scaled ? 1.0f : shrink[T];
                for (int i = o0; i < o1; i++) {
                    float *out = grid + (size_t)i * cols + x0;
                    // The overlap with the next strip keeps its old values until that strip is done.
                    float keep[2 * HALO];
                    if (!last) memcpy(keep, out + (n - 2 * HALO), sizeof keep);
                    unpack(*SLOT(i, T), direct ? out : tout, W, factor);
                    if (!direct) memcpy(out, tout, sizeof(float) * (size_t)n);
                    if (first)
                        out[0] = e0[i - lo];
                    else
                        memcpy(out, side + (size_t)(i - a) * HALO, sizeof(float) * HALO);
                    if (last) {
                        out[n - 1] = e1[i - lo];
                    } else {
                        memcpy(side + (size_t)(i - a) * HALO, out + (n - 2 * HALO), sizeof(float) * HALO);
                        memcpy(out + (n - 2 * HALO), keep, sizeof keep);
                    }
                }
            }
        }
    }

    INLINE int band_start(int rows, int k, int nb) { return (int)((long long)rows * k / nb); }

    void stencil(float *grid, int rows, int cols, int steps) {
        if (rows < 3 || cols < 3 || steps < 1) return;
        const int maxT = imin(steps, TB);

        // One band per thread. Bands are taller than TB rows; small inputs get one band.
        int nb = imin(omp_get_max_threads(), rows / 48);
        const long long by_work = (long long)rows * cols * maxT / GRAIN;
        if (by_work < nb) nb = (int)by_work;
        if (nb < 1) nb = 1;

        Job job;
        job.grid = grid;
        job.rows = rows;
        job.cols = cols;
        job.ns = (cols - 1) / SW + 1;
        const int maxW = (imin(cols, (cols - 1) / job.ns + 1 + 2 * HALO + 8) + 7) / 8;
        // At least maxW + 1 vectors per ring row.
        job.stride = (size_t)((COMPACT && maxW <= 100) ? (maxW + 2) / 4 * 4 + 2 : (maxW + 110) / 128 * 128 + 18) * 8;
        job.band = (size_t)(rows / nb) + 1 + 2 * TB;
        double power = 1.0;
        for (int t = 0; t <= TB; t++) {
            job.shrink[t] = (float)power;
            job.grow[t] = (float)(1.0 / power);
            power *= (double)0.2f;
        }

        size_t per = (NSLOT + 4) * job.stride + 2 * job.band + (job.ns > 1 ? job.band * HALO : 0);
        per = (per + 63) & ~(size_t)31;
        const size_t seam = (size_t)2 * maxT * cols;
        void *raw = malloc(sizeof(float) * (per * nb + seam * (nb - 1)) + 64);
        if (!raw) abort();
        float *work = (float *)(((uintptr_t)raw + 63) & ~(uintptr_t)63);
        float *seams = work + per * nb;

        for (int left = steps; left > 0; left -= TB) {
            const int T = imin(left, TB);
            job.T = T;
            if (nb == 1) {
                run_band(&job, 0, rows, grid, grid, work);
                continue;
            }

            // Snapshot the rows around each seam; after that the bands share nothing writable.
            const size_t half = (size_t)T * cols;
            for (int k = 1; k < nb; k++)
                memcpy(seams + seam * (k - 1), grid + (size_t)(band_start(rows, k, nb) - T) * cols,
                       sizeof(float) * 2 * half);

    #pragma omp parallel num_threads(nb)
            {
                const int nt = omp_get_num_threads();
                for (int k = omp_get_thread_num(); k < nb; k += nt) {
                    const float *above = k > 0 ? seams + seam * (k - 1) : seams;
                    const float *below = k + 1 < nb ? seams + seam * k + half : seams;
                    run_band(&job, band_start(rows, k, nb), band_start(rows, k + 1, nb), above, below, work + per * k);
                }
            }
        }
        free(raw);
    }
    ```

    ```json
    {"knobs": {"SW": [256, 352, 512, 1024], "RB": [4, 5], "UNR": [2, 4, 8], "COMPACT": [0, 1]}, "restrictions": ["SW * COMPACT < 1024"]}
    ```
  model: command:relay
  seconds: 368.581273025
