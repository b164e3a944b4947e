version: 1
ended: 1798208525.4543095
request:
  place:
    kernel: stencil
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

      It is timed with grid[1024 x 1024], rows=1024, cols=1024, steps=20.
      The original takes 14.1 ms.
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

      This is one_prompt-1, the version to improve:

      ```c
      // Time-skewed Jacobi sweeps of the five-point heat stencil.
      #include <immintrin.h>
      #include <omp.h>
      #include <stdint.h>
      #include <stdlib.h>
      #include <string.h>

      #ifndef RB
      #define RB 5 // rows per register block
      #endif
      #ifndef NFMA
      #define NFMA 1 // additions per point that go to the FMA pipes
      #endif
      #ifndef PAD
      #define PAD 18 // extra vectors per ring row (at least 2)
      #endif
      #ifndef PF
      #define PF 1 // prefetch the next input rows
      #endif
      #ifndef UNROLL
      #define UNROLL 4
      #endif
      #ifndef TMAX
      #define TMAX 20 // most steps fused in one pass
      #endif

      #define INLINE static inline __attribute__((always_inline))
      #define PRAGMA_(x) _Pragma(#x)
      #define UNROLL_BY(n) PRAGMA_(GCC unroll n)

      typedef __m256 V;

      // Ring row layout: lane l of vector j holds column l * W + j.
      // Vectors -1 and W are ghosts that link neighbouring lanes.

      INLINE V load2(const float *a, const float *b) {
          return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(a)), _mm_loadu_ps(b), 1);
      }

      INLINE void transpose8(float *d, long ds, const float *s, long ss) {
          UNROLL_BY(2)
          for (int h = 0; h < 8; h += 4) {
              V a = load2(s + h, s + 4 * ss + h);
              V b = load2(s + ss + h, s + 5 * ss + h);
              V c = load2(s + 2 * ss + h, s + 6 * ss + h);
              V e = load2(s + 3 * ss + h, s + 7 * ss + h);
              V t0 = _mm256_unpacklo_ps(a, b), t1 = _mm256_unpackhi_ps(a, b);
              V t2 = _mm256_unpacklo_ps(c, e), t3 = _mm256_unpackhi_ps(c, e);
              _mm256_storeu_ps(d + h * ds, _mm256_shuffle_ps(t0, t2, 0x44));
              _mm256_storeu_ps(d + (h + 1) * ds, _mm256_shuffle_ps(t0, t2, 0xEE));
              _mm256_storeu_ps(d + (h + 2) * ds, _mm256_shuffle_ps(t1, t3, 0x44));
              _mm256_storeu_ps(d + (h + 3) * ds, _mm256_shuffle_ps(t1, t3, 0xEE));
          }
      }

      INLINE void ghosts(V *r, long W) {
          r[-1] = _mm256_permutevar8x32_ps(r[W - 1], _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6));
          r[W] = _mm256_permutevar8x32_ps(r[0], _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 7));
      }

      static void row_in(V *r, const float *s, long W, long cols) {
          float *d = (float *)r;
          long j = 0;
          for (; 7 * W + j + 8 <= cols; j += 8)
              transpose8(d + 8 * j, 8, s + j, W);
          for (; j < W; j++)
              for (long l = 0; l < 8; l++)
                  d[8 * j + l] = l * W + j < cols ? s[l * W + j] : 0.0f;
          ghosts(r, W);
      }

      static void row_out(float *d, const V *r, long W, long cols) {
          const float *s = (const float *)r;
          long j = 0;
          for (; 7 * W + j + 8 <= cols; j += 8)
              transpose8(d + j, W, s + 8 * j, 8);
          for (; j < W; j++)
              for (long l = 0; l < 8; l++)
                  if (l * W + j < cols)
                      d[l * W + j] = s[8 * j + l];
      }

      // Reads rows tab[0..R+1]; the new value of row tab[i+1] goes into tab[i].
      INLINE void sweep(const int R, V *const *tab, long W, long jb, const V *mask) {
          V *p[RB + 2];
          V c[RB], d[RB];
          float left[RB];
          V right[RB];
          const V k = _mm256_set1_ps(0.2f);
      #if NFMA > 0
          V one = _mm256_set1_ps(1.0f);
          __asm__("" : "+x"(one));
      #endif
          UNROLL_BY(16)
          for (int i = 0; i < R + 2; i++)
              p[i] = tab[i];
          UNROLL_BY(16)
          for (int i = 0; i < R; i++) {
              c[i] = p[i + 1][0];
              d[i] = _mm256_add_ps(p[i + 1][-1], p[i + 2][0]);
              left[i] = _mm256_cvtss_f32(c[i]);
              right[i] = p[i + 1][jb];
          }
          UNROLL_BY(UNROLL)
          for (long j = 0; j < W; j++) {
              V n = p[1][j + 1];
              V e = _mm256_add_ps(p[0][j], n); // up + right
              UNROLL_BY(16)
              for (int i = 0; i < R; i++) {
                  V n2 = p[i + 2][j + 1];
                  V e2 = _mm256_add_ps(c[i], n2);
      #if NFMA > 0
                  V s = _mm256_fmadd_ps(c[i], one, d[i]);
      #else
                  V s = _mm256_add_ps(c[i], d[i]);
      #endif
                  p[i][j] = _mm256_mul_ps(_mm256_add_ps(s, e), k);
                  d[i] = e2; // left + down of the next column
                  c[i] = n;
                  n = n2;
                  e = e2;
              }
          }
          UNROLL_BY(16)
          for (int i = 0; i < R; i++) {
              V *r = p[i];
              r[0] = _mm256_blend_ps(r[0], _mm256_set1_ps(left[i]), 1);
              r[jb] = _mm256_blendv_ps(r[jb], right[i], *mask);
              ghosts(r, W);
          }
      }

      static __attribute__((noinline)) void sweep_block(V *const *tab, long W, long jb, const V *mask) {
          sweep(RB, tab, W, jb, mask);
      }

      static __attribute__((noinline)) void sweep_one(V *const *tab, long W, long jb, const V *mask) {
          sweep(1, tab, W, jb, mask);
      }

      INLINE long lmin(long a, long b) { return a < b ? a : b; }
      INLINE long lmax(long a, long b) { return a > b ? a : b; }

      // Advances rows [a, b) by T steps. Row r of time level t lives in ring slot r - t.
      static void band(float *grid, long rows, long cols, long a, long b, long T, V *ring,
                       const float *top, const float *bot) {
          const long W = (cols + 7) / 8, S = W + PAD, N = 2 * T + RB;
          const long lo = lmax(0, a - T), hi = lmin(rows, b + T);
          const long jb = (cols - 1) % W;
          const V mask = _mm256_castsi256_ps(_mm256_cmpeq_epi32(
              _mm256_set1_epi32((int)((cols - 1) / W)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)));
          V *tab[2 * (2 * TMAX + RB)];
          for (long i = 0; i < N; i++)
              tab[i] = tab[i + N] = ring + i * S + 1;
      #if PF
          const long share = (RB * cols / 16 + T) / T * 16;
      #endif
          long base = 0;
          for (long y = lo; y - T < b; y += RB) {
              V **q = tab + base + 2 * T;
              for (long i = 0; i < RB && y + i < hi; i++) {
                  long r = y + i;
                  const float *s = r < a    ? top + (r - lo) * cols
                                   : r >= b ? bot + (r - b) * cols
                                            : grid + r * cols;
                  row_in(q[i], s, W, cols);
              }
      #if PF
              long pf = (y + RB) * cols;
              const long pf_end = lmin(y + 2 * RB, b) * cols;
      #endif
              for (long t = 1; t <= T; t++) {
                  q -= 2;
      #if PF
                  for (long end = lmin(pf + share, pf_end); pf < end; pf += 16)
                      __builtin_prefetch(grid + pf, 0, 2);
      #endif
                  const long f = y - t;
                  const long r0 = lmax(f, lmax(0, a - (T - t)));
                  const long r1 = lmin(f + RB, lmin(rows, b + (T - t)));
                  if (r1 - r0 == RB && r0 > 0 && r1 < rows) {
                      sweep_block(q, W, jb, &mask);
                  } else {
                      for (long r = r0; r < r1; r++) {
                          V **p = q + (r - f);
                          if (r == 0 || r == rows - 1)
                              memcpy(p[0] - 1, p[1] - 1, (size_t)(W + 2) * sizeof(V));
                          else
                              sweep_one(p, W, jb, &mask);
                      }
                  }
              }
              for (long i = 0; i < RB; i++) {
                  long r = y - T + i;
                  if (r >= a && r < b)
                      row_out(grid + r * cols, q[i], W, cols);
              }
              base += RB;
              if (base >= N)
                  base -= N;
          }
      }

      void stencil(float *grid, int rows, int cols, int steps) {
          if (rows < 3 || cols < 3 || steps < 1)
              return;
          const long TM = lmin(steps, TMAX);
          const size_t ring_bytes = (size_t)(2 * TM + RB) * (((long)cols + 7) / 8 + PAD) * sizeof(V);
          const size_t halo_bytes = (size_t)(2 * TM) * cols * sizeof(float);
          const size_t per = (ring_bytes + halo_bytes + 127) & ~(size_t)63;
          const int want = (int)lmax(1, lmin(omp_get_max_threads(), rows / 16));
          char *raw = malloc(per * want + 64);
          if (!raw)
              abort();
          char *mem = (char *)(((uintptr_t)raw + 63) & ~(uintptr_t)63);

      #pragma omp parallel num_threads(want)
          {
              const long nt = omp_get_num_threads(), id = omp_get_thread_num();
              const long a = 1 + (long)(rows - 2) * id / nt;
              const long b = 1 + (long)(rows - 2) * (id + 1) / nt;
              V *ring = (V *)(mem + per * id);
              float *top = (float *)(mem + per * id + ring_bytes);
              float *bot = top + TM * cols;
              for (long done = 0; done < steps; done += TM) {
                  const long T = lmin(TM, steps - done);
                  const long lo = lmax(0, a - T), hi = lmin(rows, b + T);
                  if (done) {
      #pragma omp barrier
                  }
                  memcpy(top, grid + lo * cols, (size_t)(a - lo) * cols * sizeof(float));
                  memcpy(bot, grid + b * cols, (size_t)(hi - b) * cols * sizeof(float));
      #pragma omp barrier
                  band(grid, rows, cols, a, b, T, ring, top, bot);
              }
          }
          free(raw);
      }
      ```

      It takes 1.64 ms. Touching each argument once in that time is 2.56 GB/s; a plain copy of as much data reaches 47.4 GB/s here.

      The best time in ms at each value of each knob:
      - RB: 3 -> 1.16, 4 -> 1.12, 5 -> 1.15
      - NFMA: 0 -> 1.13, 1 -> 1.12
      - PAD: 2 -> 1.12, 18 -> 1.15
      - PF: 0 -> 1.15, 1 -> 1.12
      - UNROLL: 2 -> 1.12, 4 -> 1.17

      The compiler's remarks:
      line 66: loop vectorized using 32 byte vectors
      line 153: loop vectorized using 32 byte vectors

      ## Tried so far

      ### one_prompt-1, from original
      I fused the time steps into one wavefront per thread over a small in-place ring of rows, stored lane-transposed so that the inner loop uses only aligned loads, with several rows blocked in registers and diagonal pair sums shared between neighbours (not compiled or run).
      Outcome: 48 configurations, best 1.64 ms, 5.39x (3.35 to 8.68) against original: confirmed


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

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
  parent: one_prompt-1
reply:
  text: |
    I made the two wavefronts start from opposite edges and claim rows dynamically until they meet, which removes the start-up barrier, halves the halo copies and absorbs a late or slow thread, and I spread the grid and ring prefetches through the inner loop (not compiled or run).

    ```c
    // Time-skewed Jacobi sweeps of the five-point heat stencil.
    // Two wavefronts start at opposite edges and meet wherever the work runs out.
    #include <immintrin.h>
    #include <omp.h>
    #include <stdint.h>
    #include <stdlib.h>
    #include <string.h>

    #ifndef RB
    #define RB 4 // rows per register block
    #endif
    #ifndef PAD
    #define PAD 6 // extra vectors per ring row (at least 2)
    #endif
    #ifndef PF
    #define PF 1 // prefetch the next input rows
    #endif
    #ifndef L1PF
    #define L1PF 0 // prefetch the ring rows that come from L2
    #endif
    #ifndef UNROLL
    #define UNROLL 4 // vectors per inner iteration
    #endif
    #ifndef CLAIM
    #define CLAIM 2 // row blocks claimed at a time
    #endif
    #ifndef TMAX
    #define TMAX 20 // most steps fused in one pass
    #endif

    #define AHEAD 12 // ring prefetch distance, in vectors
    #define INLINE static inline __attribute__((always_inline))
    #define PRAGMA_(x) _Pragma(#x)
    #define UNROLL_BY(n) PRAGMA_(GCC unroll n)

    typedef __m256 V;

    INLINE long lmin(long a, long b) { return a < b ? a : b; }
    INLINE long lmax(long a, long b) { return a > b ? a : b; }

    // Ring row layout: lane l of vector j holds column l * W + j.
    // Vectors -1 and W are ghosts that link neighbouring lanes.

    INLINE V load2(const float *a, const float *b) {
        return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(a)), _mm_loadu_ps(b), 1);
    }

    INLINE void transpose8(float *d, long ds, const float *s, long ss) {
        UNROLL_BY(2)
        for (int h = 0; h < 8; h += 4) {
            V a = load2(s + h, s + 4 * ss + h);
            V b = load2(s + ss + h, s + 5 * ss + h);
            V c = load2(s + 2 * ss + h, s + 6 * ss + h);
            V e = load2(s + 3 * ss + h, s + 7 * ss + h);
            V t0 = _mm256_unpacklo_ps(a, b), t1 = _mm256_unpackhi_ps(a, b);
            V t2 = _mm256_unpacklo_ps(c, e), t3 = _mm256_unpackhi_ps(c, e);
            _mm256_storeu_ps(d + h * ds, _mm256_shuffle_ps(t0, t2, 0x44));
            _mm256_storeu_ps(d + (h + 1) * ds, _mm256_shuffle_ps(t0, t2, 0xEE));
            _mm256_storeu_ps(d + (h + 2) * ds, _mm256_shuffle_ps(t1, t3, 0x44));
            _mm256_storeu_ps(d + (h + 3) * ds, _mm256_shuffle_ps(t1, t3, 0xEE));
        }
    }

    INLINE void ghosts(V *r, long W) {
        r[-1] = _mm256_permutevar8x32_ps(r[W - 1], _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6));
        r[W] = _mm256_permutevar8x32_ps(r[0], _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 7));
    }

    static __attribute__((noinline)) void row_in(V *r, const float *s, long W, long cols) {
        float *d = (float *)r;
        long j = 0;
        for (; 7 * W + j + 8 <= cols; j += 8)
            transpose8(d + 8 * j, 8, s + j, W);
        for (; j < W; j++)
            for (long l = 0; l < 8; l++)
                d[8 * j + l] = l * W + j < cols ? s[l * W + j] : 0.0f;
        ghosts(r, W);
    }

    static __attribute__((noinline)) void row_out(float *d, const V *r, long W, long cols) {
        const float *s = (const float *)r;
        long j = 0;
        for (; 7 * W + j + 8 <= cols; j += 8)
            transpose8(d + j, W, s + 8 * j, 8);
        for (; j < W; j++)
            for (long l = 0; l < 8; l++)
                if (l * W + j < cols)
                    d[l * W + j] = s[8 * j + l];
    }

    // One vector column of R rows. c holds the centres, d holds left + down.
    INLINE void column(const int R, V *const *p, long j, V *c, V *d, V k, V one) {
        V n = p[1][j + 1];
        V e = _mm256_add_ps(p[0][j], n); // up + right
        UNROLL_BY(16)
        for (int i = 0; i < R; i++) {
            V n2 = p[i + 2][j + 1];
            V s = _mm256_fmadd_ps(c[i], one, d[i]);
            s = _mm256_add_ps(s, e);
            e = _mm256_add_ps(c[i], n2);
            p[i][j] = _mm256_mul_ps(s, k);
            d[i] = e;
            c[i] = n;
            n = n2;
        }
    }

    // Reads rows tab[0..R+1]; the new value of row tab[i+1] goes into tab[i].
    INLINE void sweep(const int R, V *const *tab, long W, long jb, const V *mask, const char *pf,
                      long pstep) {
        V *p[RB + 2];
        V c[RB], d[RB];
        float left[RB];
        V right[RB];
        const V k = _mm256_set1_ps(0.2f);
        V one = _mm256_set1_ps(1.0f);
        __asm__("" : "+x"(one));
        UNROLL_BY(16)
        for (int i = 0; i < R + 2; i++)
            p[i] = tab[i];
        UNROLL_BY(16)
        for (int i = 0; i < R; i++) {
            c[i] = p[i + 1][0];
            d[i] = _mm256_add_ps(p[i + 1][-1], p[i + 2][0]);
            left[i] = _mm256_cvtss_f32(c[i]);
            right[i] = p[i + 1][jb];
        }
        long j = 0;
        if (R > 1) {
            const long full = W / UNROLL * UNROLL;
            for (; j < full; j += UNROLL) {
                if (PF) {
                    __builtin_prefetch(pf, 0, 2);
                    pf += pstep;
                }
                UNROLL_BY(16)
                for (int u = 0; u < UNROLL; u++) {
                    if (L1PF && u % 2 == 0) {
                        __builtin_prefetch(p[0] + j + u + AHEAD, 0, 3);
                        __builtin_prefetch(p[1] + j + u + AHEAD, 0, 3);
                    }
                    column(R, p, j + u, c, d, k, one);
                }
            }
        }
        UNROLL_BY(1)
        for (; j < W; j++)
            column(R, p, j, c, d, k, one);
        UNROLL_BY(16)
        for (int i = 0; i < R; i++) {
            V *r = p[i];
            r[0] = _mm256_blend_ps(r[0], _mm256_set1_ps(left[i]), 1);
            r[jb] = _mm256_blendv_ps(r[jb], right[i], *mask);
            ghosts(r, W);
        }
    }

    static __attribute__((noinline)) void sweep_block(V *const *tab, long W, long jb, const V *mask,
                                                      const char *pf, long pstep) {
        sweep(RB, tab, W, jb, mask, pf, pstep);
    }

    static __attribute__((noinline)) void sweep_one(V *const *tab, long W, long jb, const V *mask) {
        sweep(1, tab, W, jb, mask, NULL, 0);
    }

    // One thread's wavefront. Rows are counted from the thread's own edge.
    // Row r of time level t lives in ring slot r - t.
    typedef struct {
        V mask;
        float *grid, *edge, *halo;
        long stride, rows, cols, W, jb, T, N, base, pstep;
        V *tab[2 * (2 * TMAX + RB)];
    } Wave;

    // Takes in rows [y, y + RB) and puts out rows [y - T, y - T + RB).
    // Rows from b on belong to the other thread and are read from the halo.
    static void advance(Wave *w, long y, long b) {
        const long rows = w->rows, cols = w->cols, W = w->W, T = w->T, jb = w->jb;
        const long hi = lmin(rows, b + T);
        V **q = w->tab + w->base + 2 * T;

        for (long i = 0; i < RB && y + i < hi; i++) {
            const long r = y + i;
            row_in(q[i], r >= b ? w->halo + (r - b) * cols : w->edge + r * w->stride, W, cols);
        }

        const char *pf = (const char *)q[0];
        long pstep = 0;
        const long chunks = W / UNROLL;
        if (PF && y + 2 * RB <= b) {
            const long first = w->stride > 0 ? y + RB : rows - (y + 2 * RB);
            if (w->pstep * chunks * T < (rows - first) * cols * (long)sizeof(float)) {
                pf = (const char *)(w->grid + first * cols);
                pstep = w->pstep;
            }
        }

        for (long t = 1; t <= T; t++) {
            q -= 2;
            const long f = y - t;
            const long r0 = lmax(f, 0);
            const long r1 = lmin(f + RB, lmin(rows, b + (T - t)));
            if (r1 - r0 == RB && r0 > 0 && r1 < rows) {
                if (L1PF && t < T) {
                    for (int u = 0; u < AHEAD; u += 2) {
                        __builtin_prefetch(q[-2] + u, 0, 3);
                        __builtin_prefetch(q[-1] + u, 0, 3);
                    }
                }
                sweep_block(q, W, jb, &w->mask, pf, pstep);
                pf += pstep * chunks;
            } else {
                for (long r = r0; r < r1; r++) {
                    V **p = q + (r - f);
                    if (r == 0 || r == rows - 1)
                        memcpy(p[0] - 1, p[1] - 1, (size_t)(W + 2) * sizeof(V));
                    else
                        sweep_one(p, W, jb, &w->mask);
                }
            }
        }

        for (long i = 0; i < RB; i++) {
            const long r = y - T + i;
            if (r > 0 && r < b && r < rows - 1)
                row_out(w->edge + r * w->stride, q[i], W, cols);
        }
        w->base += RB;
        if (w->base >= w->N)
            w->base -= w->N;
    }

    void stencil(float *grid, int rows, int cols, int steps) {
        if (rows < 3 || cols < 3 || steps < 1)
            return;
        const long TM = lmin(steps, TMAX);
        const long W = ((long)cols + 7) / 8, S = W + PAD;
        const size_t ring_bytes = (size_t)((2 * TM + RB) * S + AHEAD + 4) * sizeof(V);
        const size_t halo_bytes = (size_t)TM * cols * sizeof(float);
        const size_t per = (ring_bytes + halo_bytes + 255) & ~(size_t)63;
        const int want = rows >= 32 && omp_get_max_threads() > 1 ? 2 : 1;
        char *raw = malloc(per * want + 64);
        if (!raw)
            abort();
        char *mem = (char *)(((uintptr_t)raw + 63) & ~(uintptr_t)63);
        const long units = rows / (RB * CLAIM), spare = rows % (RB * CLAIM);
        struct {
            _Alignas(64) long next;
        } ticket = {0};

    #pragma omp parallel num_threads(want)
        {
            const long nt = omp_get_num_threads(), id = omp_get_thread_num();
            V *ring = (V *)(mem + per * id);
            Wave w;
            w.grid = grid;
            w.edge = id ? grid + (long)(rows - 1) * cols : grid;
            w.stride = id ? -(long)cols : (long)cols;
            w.halo = (float *)(mem + per * id + ring_bytes);
            w.rows = rows;
            w.cols = cols;
            w.W = W;
            w.jb = (cols - 1) % W;
            w.mask = _mm256_castsi256_ps(_mm256_cmpeq_epi32(
                _mm256_set1_epi32((int)((cols - 1) / W)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)));

            long limit = units;
            for (long done = 0; done < steps; done += TM) {
                const long T = lmin(TM, steps - done);
                w.T = T;
                w.N = 2 * T + RB;
                w.base = 0;
                w.pstep = lmin(64, (RB * UNROLL * 32 + T - 1) / T);
                for (long i = 0; i < w.N; i++)
                    w.tab[i] = w.tab[i + w.N] = ring + i * S + 1;
                if (done) {
    #pragma omp barrier
                }

                // Claim rows until none are left. The output lags T rows behind the
                // input, so the T rows on each side of the meeting point stay unwritten.
                long y = 0;
                while (__atomic_fetch_add(&ticket.next, 1, __ATOMIC_RELAXED) < limit)
                    for (int i = 0; i < CLAIM; i++, y += RB)
                        advance(&w, y, rows);
                limit += units + nt; // every thread draws one losing ticket per pass

                const long b = y + (id ? 0 : spare);
                const long hi = lmin(rows, b + T);
                if (b > 0)
                    for (long r = b; r < hi; r++)
                        memcpy(w.halo + (r - b) * cols, w.edge + r * w.stride,
                               (size_t)cols * sizeof(float));
    #pragma omp barrier
                if (b > 0)
                    for (; y - T < b; y += RB)
                        advance(&w, y, b);
            }
        }
        free(raw);
    }
    ```

    ```json
    {"knobs": {"RB": [3, 4, 5], "PAD": [2, 22], "PF": [0, 1], "L1PF": [0, 1], "UNROLL": [2, 4]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 362.33881380799994
