version: 1
ended: 1798209553.4892247
request:
  place:
    kernel: stencil
    stage: evolve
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
      The original takes 12.2 ms.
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

      This is evolve-1, the version to improve:

      ```c
      // Jacobi sweeps of the five-point heat stencil, in place. The border is held fixed.
      #include <immintrin.h>
      #include <omp.h>
      #include <stdint.h>
      #include <stdlib.h>
      #include <string.h>

      #ifndef RB
      #define RB 4 // rows per band
      #endif
      #ifndef PAD
      #define PAD 2 // padding per ring row, in vectors (at least 1)
      #endif
      #ifndef USE_FMA
      #define USE_FMA 1
      #endif
      #ifndef PF
      #define PF 1 // prefetch the next band of the grid
      #endif
      #ifndef TMAX
      #define TMAX 20 // steps fused per pass
      #endif

      #define INLINE static inline __attribute__((always_inline))
      typedef __m256 V;

      INLINE V load2(const float *a, const float *b) {
          return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(a)), _mm_loadu_ps(b), 1);
      }

      INLINE void transpose8(const float *s, size_t ss, float *d, size_t ds) {
      #pragma GCC unroll 2
          for (int h = 0; h < 8; h += 4) {
              V r0 = load2(s + h, s + 4 * ss + h);
              V r1 = load2(s + ss + h, s + 5 * ss + h);
              V r2 = load2(s + 2 * ss + h, s + 6 * ss + h);
              V r3 = load2(s + 3 * ss + h, s + 7 * ss + h);
              V t0 = _mm256_shuffle_ps(r0, r1, 0x44), t1 = _mm256_shuffle_ps(r0, r1, 0xEE);
              V t2 = _mm256_shuffle_ps(r2, r3, 0x44), t3 = _mm256_shuffle_ps(r2, r3, 0xEE);
              _mm256_storeu_ps(d + (h + 0) * ds, _mm256_shuffle_ps(t0, t2, 0x88));
              _mm256_storeu_ps(d + (h + 1) * ds, _mm256_shuffle_ps(t0, t2, 0xDD));
              _mm256_storeu_ps(d + (h + 2) * ds, _mm256_shuffle_ps(t1, t3, 0x88));
              _mm256_storeu_ps(d + (h + 3) * ds, _mm256_shuffle_ps(t1, t3, 0xDD));
          }
      }

      // Lane l of vector j holds column l * W + j.
      static void pack_row(const float *src, V *dst, float *tmp, size_t cols, size_t W) {
          if (cols != 8 * W) {
              memcpy(tmp, src, cols * sizeof(float));
              memset(tmp + cols, 0, (8 * W - cols) * sizeof(float));
              src = tmp;
          }
          for (size_t j = 0; j < W; j += 8)
              transpose8(src + j, W, (float *)(dst + j), 8);
      }

      static void unpack_row(const V *src, float *dst, float *tmp, size_t cols, size_t W) {
          float *d = cols == 8 * W ? dst : tmp;
          for (size_t j = 0; j < W; j += 8)
              transpose8((const float *)(src + j), 8, d + j, W);
          if (cols != 8 * W)
              memcpy(dst, tmp, cols * sizeof(float));
      }

      // Reads rows q[0..R+1]; the new value of row q[r] is written over q[r-1].
      INLINE void sweep(const int R, V *const *q, size_t W, size_t jb, const V *mask) {
          V *p[RB + 2];
          V c[RB + 2], d[RB + 2], e0[RB + 2], e1[RB + 2];
          const __m256i next = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 0);
          const __m256i prev = _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6);
          const V k = _mm256_set1_ps(0.2f);
      #pragma GCC unroll 16
          for (int r = 0; r < R + 2; r++)
              p[r] = q[r];
      #pragma GCC unroll 16
          for (int r = 1; r <= R; r++) {
              c[r] = p[r][0];
              e0[r] = c[r];
              e1[r] = p[r][jb];
              p[r][W] = _mm256_permutevar8x32_ps(c[r], next);
          }
          V left = _mm256_permutevar8x32_ps(p[1][W - 1], prev);
      #pragma GCC unroll 16
          for (int r = 1; r < R; r++)
              d[r] = _mm256_add_ps(c[r], _mm256_permutevar8x32_ps(p[r + 1][W - 1], prev));

          for (size_t j0 = 0; j0 < W; j0 += 8) {
      #pragma GCC unroll 8
              for (int jj = 0; jj < 8; jj++) {
                  const size_t j = j0 + jj;
                  V u = _mm256_add_ps(left, p[0][j]); // left + up
                  left = c[1];
      #pragma GCC unroll 16
                  for (int r = 1; r <= R; r++) {
                      V n = p[r][j + 1];
                      V below = r < R ? c[r + 1] : p[R + 1][j];
                      V D = _mm256_add_ps(n, below); // right + down
                      V s = _mm256_add_ps(D, u);
      #if USE_FMA
                      p[r - 1][j] = _mm256_fmadd_ps(s, k, _mm256_mul_ps(c[r], k));
      #else
                      p[r - 1][j] = _mm256_mul_ps(_mm256_add_ps(s, c[r]), k);
      #endif
                      if (r < R) {
                          u = d[r];
                          d[r] = D;
                      }
                      c[r] = n;
                  }
              }
          }

          // Restore the fixed border columns.
          const V m = *mask;
      #pragma GCC unroll 16
          for (int r = 1; r <= R; r++) {
              p[r - 1][0] = _mm256_blend_ps(p[r - 1][0], e0[r], 1);
              p[r - 1][jb] = _mm256_blendv_ps(p[r - 1][jb], e1[r], m);
          }
      }

      static __attribute__((noinline)) void sweep_band(V *const *q, size_t W, size_t jb, const V *mask) {
          sweep(RB, q, W, jb, mask);
      }

      static __attribute__((noinline)) void sweep_one(V *const *q, size_t W, size_t jb, const V *mask) {
          sweep(1, q, W, jb, mask);
      }

      INLINE int imin(int a, int b) { return a < b ? a : b; }
      INLINE int imax(int a, int b) { return a > b ? a : b; }

      void stencil(float *grid, int rows, int cols, int steps) {
          if (rows < 3 || cols < 3 || steps < 1)
              return;
          const size_t C = (size_t)cols;
          const size_t W = (C + 63) / 64 * 8;
          const size_t S = W + PAD;
          const size_t jb = (C - 1) % W;
          const int lane = (int)((C - 1) / W);
          const int TM = imin(steps, TMAX);
          const int N = 2 * TM + RB;
          const int want = imax(1, imin(omp_get_max_threads(), rows / 16));
          const size_t per = (((size_t)N * S + (size_t)(2 * TM + 1) * W) * sizeof(V) + 4095) & ~(size_t)4095;
          char *raw = malloc(per * want + 4096);
          if (!raw)
              abort();
          char *mem = (char *)(((uintptr_t)raw + 4095) & ~(uintptr_t)4095);

      #pragma omp parallel num_threads(want)
          {
              const int nt = omp_get_num_threads(), id = omp_get_thread_num();
              const int a = (int)((long long)rows * id / nt);
              const int b = (int)((long long)rows * (id + 1) / nt);
              V *ring = (V *)(mem + per * id);
              float *tmp = (float *)(ring + (size_t)N * S);
              float *top = tmp + 8 * W;
              float *bot = top + (size_t)TM * 8 * W;
              const V mask = _mm256_castsi256_ps(
                  _mm256_cmpeq_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(lane)));
              V *tab[2 * (2 * TMAX + RB)];
              for (int i = 0; i < N; i++)
                  tab[i] = tab[i + N] = ring + (size_t)i * S;

              for (int rem = steps; rem > 0; rem -= TM) {
                  const int T = imin(rem, TM);
                  const int lo = imax(0, a - T), hi = imin(rows, b + T);
                  // Snapshot the neighbours' rows before anyone writes.
                  memcpy(top, grid + lo * C, (size_t)(a - lo) * C * sizeof(float));
                  memcpy(bot, grid + b * C, (size_t)(hi - b) * C * sizeof(float));
      #pragma omp barrier
                  const size_t chunk = (RB * C / 16 / T + 1) * 16;
                  int off = 0;
                  for (int y = lo; y - T < b; y += RB) {
                      // Row i at time level t lives in base[i - t - y].
                      V **base = tab + off + 2 * TM;
                      for (int i = y; i < imin(y + RB, hi); i++) {
                          const float *src = i < a ? top + (i - lo) * C : i >= b ? bot + (i - b) * C : grid + i * C;
                          pack_row(src, base[i - y], tmp, C, W);
                      }
                      size_t pf = (size_t)imax(a, y + RB) * C;
                      const size_t pend = (size_t)imin(b, y + 2 * RB) * C;

                      for (int t = 1; t <= T; t++) {
                          if (PF) {
                              const size_t e = pf + chunk < pend ? pf + chunk : pend;
                              for (; pf < e; pf += 16)
                                  _mm_prefetch((const char *)(grid + pf), _MM_HINT_T1);
                          }
                          const int i0 = imax(y - t, imax(0, a - T + t));
                          const int i1 = imin(y - t + RB, imin(rows, b + T - t));
                          if (i1 - i0 == RB && i0 > 0 && i1 < rows) {
                              sweep_band(base - 2 * t, W, jb, &mask);
                          } else {
                              for (int i = i0; i < i1; i++) {
                                  V **q = base + (i - t - y);
                                  if (i == 0 || i == rows - 1)
                                      memcpy(q[0], q[1], W * sizeof(V));
                                  else
                                      sweep_one(q, W, jb, &mask);
                              }
                          }
                      }

                      const int o0 = imax(y - T, imax(a, 1));
                      const int o1 = imin(y - T + RB, imin(b, rows - 1));
                      for (int i = o0; i < o1; i++)
                          unpack_row(base[i - T - y], grid + i * C, tmp, C, W);
                      off += RB;
                      if (off >= N)
                          off -= N;
                  }
                  if (rem > TM) {
      #pragma omp barrier
                  }
              }
          }
          free(raw);
      }
      ```

      It takes 1.5 ms. Touching each argument once in that time is 2.8 GB/s; a plain copy of as much data reaches 52.6 GB/s here.

      The best time in ms at each value of each knob:
      - RB: 3 -> 1.77, 4 -> 1.5, 5 -> 1.58, 6 -> 1.59
      - PAD: 2 -> 1.51, 18 -> 1.5, 26 -> 1.58
      - USE_FMA: 0 -> 1.5, 1 -> 1.51
      - PF: 0 -> 1.59, 1 -> 1.5

      The compiler's remarks:
      line 163: loop vectorized using 32 byte vectors

      ## Tried so far

      ### evolve-1, from original
      I fused the time steps into one in-place, cache-resident wavefront per thread, using lane-transposed rows (so the inner loop has only aligned loads and no shuffles) and a multi-row register kernel that shares diagonal partial sums.
      Outcome: 48 configurations, best 1.5 ms, 1.00x (0.87 to 1.14) against evolve-1: no confirmed gain

      ### evolve-1-1, from original
      Each thread streams its band once through a small ring of lane-transposed rows (horizontal neighbours become whole aligned vectors) and advances all time steps there in place, several rows at a time, sharing each diagonal pair sum between two outputs.
      Outcome: 48 configurations, best 2.11 ms, 0.84x (0.76 to 0.91) against evolve-1: no confirmed gain


      ## Task

      Make the change that you expect to gain most, whatever it takes.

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
  parent: evolve-1
reply:
  text: |
    I split the grid into narrow column tiles so that each sweep's rows stay in L1, and deferred the 0.2 factor to one final multiply (falling back to per-step scaling if values are huge), leaving about three additions per point spread over both the add and FMA pipes.

    ```c
    // Jacobi sweeps of the five-point heat stencil, in place. The border is held fixed.
    #include <immintrin.h>
    #include <omp.h>
    #include <stdint.h>
    #include <stdlib.h>
    #include <string.h>

    #ifndef RB
    #define RB 4 // rows per band
    #endif
    #ifndef TW
    #define TW 256 // target tile width in columns
    #endif
    #ifndef MIX
    #define MIX 2 // share of the additions sent to the FMA pipes: 1 = a third, 2 = half
    #endif
    #ifndef PAD
    #define PAD 2 // padding per ring row, in vectors (at least 1)
    #endif
    #ifndef MAXT
    #define MAXT 64 // most threads to use
    #endif

    #define H 20 // halo width, and the most steps fused per pass
    #define PARTS (H / RB)

    #define INLINE static inline __attribute__((always_inline))
    #define NOINLINE static __attribute__((noinline))
    typedef __m256 V;

    INLINE int imin(int a, int b) { return a < b ? a : b; }
    INLINE int imax(int a, int b) { return a > b ? a : b; }

    INLINE V load2(const float *a, const float *b) {
        return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(a)), _mm_loadu_ps(b), 1);
    }

    INLINE void store2(float *a, float *b, V v) {
        _mm_storeu_ps(a, _mm256_castps256_ps128(v));
        _mm_storeu_ps(b, _mm256_extractf128_ps(v, 1));
    }

    #define TRANSPOSE4(r0, r1, r2, r3)                                                     \
        do {                                                                               \
            V t0 = _mm256_shuffle_ps(r0, r1, 0x44), t1 = _mm256_shuffle_ps(r0, r1, 0xEE);  \
            V t2 = _mm256_shuffle_ps(r2, r3, 0x44), t3 = _mm256_shuffle_ps(r2, r3, 0xEE);  \
            r0 = _mm256_shuffle_ps(t0, t2, 0x88);                                          \
            r1 = _mm256_shuffle_ps(t0, t2, 0xDD);                                          \
            r2 = _mm256_shuffle_ps(t1, t3, 0x88);                                          \
            r3 = _mm256_shuffle_ps(t1, t3, 0xDD);                                          \
        } while (0)

    // Lane l of vector j holds tile column l * W + j. The first hl columns come from L and
    // the last hr from R. Returns nonzero if the row holds huge or non-finite values.
    NOINLINE int pack_row(const float *src, const float *L, const float *R, size_t hl, size_t hr, V *dst, size_t W) {
        V a0 = _mm256_setzero_ps(), a1 = a0;
        const size_t jr = W - hr;
        for (size_t j = 0; j < W; j += 4) {
            const float *s = src + j;
            const float *first = j < hl ? L + j : s;
            const float *last = j >= jr ? R + (j - jr) : s + 7 * W;
            V r0 = load2(first, s + 4 * W);
            V r1 = load2(s + W, s + 5 * W);
            V r2 = load2(s + 2 * W, s + 6 * W);
            V r3 = load2(s + 3 * W, last);
            TRANSPOSE4(r0, r1, r2, r3);
            dst[j] = r0;
            dst[j + 1] = r1;
            dst[j + 2] = r2;
            dst[j + 3] = r3;
            a0 = _mm256_fmadd_ps(r0, r0, a0);
            a1 = _mm256_fmadd_ps(r1, r1, a1);
            a0 = _mm256_fmadd_ps(r2, r2, a0);
            a1 = _mm256_fmadd_ps(r3, r3, a1);
        }
        return _mm256_movemask_ps(_mm256_cmp_ps(_mm256_add_ps(a0, a1), _mm256_set1_ps(1e37f), _CMP_NLT_UQ));
    }

    // Scales and writes a row back, dropping the first hl and the last hr columns.
    NOINLINE void unpack_row(const V *src, float *dst, size_t hl, size_t hr, size_t W, float scale) {
        float dump[4];
        const V k = _mm256_set1_ps(scale);
        const size_t jr = W - hr;
        for (size_t j = 0; j < W; j += 4) {
            float *d = dst + j;
            float *first = j < hl ? dump : d;
            float *last = j >= jr ? dump : d + 7 * W;
            V r0 = _mm256_mul_ps(src[j], k), r1 = _mm256_mul_ps(src[j + 1], k);
            V r2 = _mm256_mul_ps(src[j + 2], k), r3 = _mm256_mul_ps(src[j + 3], k);
            TRANSPOSE4(r0, r1, r2, r3);
            store2(first, d + 4 * W, r0);
            store2(d + W, d + 5 * W, r1);
            store2(d + 2 * W, d + 6 * W, r2);
            store2(d + 3 * W, last, r3);
        }
    }

    NOINLINE void scale_row(V *dst, const V *src, size_t W, float scale) {
        const V k = _mm256_set1_ps(scale);
        for (size_t j = 0; j < W; j++)
            dst[j] = _mm256_mul_ps(src[j], k);
    }

    typedef struct {
        V mask;               // lane of the right border column
        size_t W, jb;         // vectors per row; vector of the right border column
        const float *bl, *br; // border values by row, or NULL if not in this tile
    } Tile;

    // Reads rows q[0..R+1]; the new value of row q[r] is written over q[r-1].
    // i is the grid row of q[1], and *g the scale of the level being produced.
    INLINE void sweep(const int R, const int MUL, V *const *q, const Tile *tl, int i, const float *g, float kk) {
        V *p[RB + 2];
        V c[RB + 2], d[RB + 2];
        const size_t W = tl->W;
        const __m256i next = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 0);
        const __m256i prev = _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6);
        const V k = _mm256_set1_ps(kk);
        V one = _mm256_set1_ps(1.0f);
        __asm__("" : "+x"(one)); // keep the FMAs from being folded into additions
    #pragma GCC unroll 16
        for (int r = 0; r < R + 2; r++)
            p[r] = q[r];
    #pragma GCC unroll 16
        for (int r = 1; r <= R; r++) {
            c[r] = p[r][0];
            p[r][W] = _mm256_permutevar8x32_ps(c[r], next);
        }
        V left = _mm256_permutevar8x32_ps(p[1][W - 1], prev);
    #pragma GCC unroll 16
        for (int r = 1; r < R; r++)
            d[r] = _mm256_add_ps(c[r], _mm256_permutevar8x32_ps(p[r + 1][W - 1], prev));

        for (size_t j0 = 0; j0 < W; j0 += 4) {
    #pragma GCC unroll 4
            for (int jj = 0; jj < 4; jj++) {
                const size_t j = j0 + jj;
                V u = _mm256_add_ps(left, p[0][j]); // left + up
                left = c[1];
    #pragma GCC unroll 16
                for (int r = 1; r <= R; r++) {
                    V s = _mm256_fmadd_ps(c[r], one, u);
                    V n = p[r][j + 1];
                    V below = r < R ? c[r + 1] : p[R + 1][j];
                    V D = _mm256_add_ps(n, below); // right + down
                    if (MIX == 2 && !MUL && !(r & 1))
                        s = _mm256_fmadd_ps(D, one, s);
                    else
                        s = _mm256_add_ps(D, s);
                    if (MUL)
                        s = _mm256_mul_ps(s, k);
                    p[r - 1][j] = s;
                    if (r < R) {
                        u = d[r];
                        d[r] = D;
                    }
                    c[r] = n;
                }
            }
        }

        // Restore the fixed border columns, at this level's scale.
        if (tl->bl) {
            const float *b = tl->bl + i;
            const V gv = _mm256_set1_ps(*g);
    #pragma GCC unroll 16
            for (int r = 0; r < R; r++)
                p[r][0] = _mm256_blend_ps(p[r][0], _mm256_mul_ps(_mm256_set1_ps(b[r]), gv), 1);
        }
        if (tl->br) {
            const float *b = tl->br + i;
            const V gv = _mm256_set1_ps(*g), m = tl->mask;
            const size_t jb = tl->jb;
    #pragma GCC unroll 16
            for (int r = 0; r < R; r++)
                p[r][jb] = _mm256_blendv_ps(p[r][jb], _mm256_mul_ps(_mm256_set1_ps(b[r]), gv), m);
        }
    }

    NOINLINE void sweep_band(V *const *q, const Tile *tl, int i, const float *g) {
        sweep(RB, 0, q, tl, i, g, 1.0f);
    }

    NOINLINE void sweep_one(V *const *q, const Tile *tl, int i, const float *g, float kk) {
        sweep(1, 1, q, tl, i, g, kk);
    }

    // Advances one column tile by T steps. Level t is held multiplied by up[t] = 0.2f^-t,
    // unless huge values turn up; from then on every step is scaled as in the original.
    NOINLINE void run_tile(float *grid, int rows, size_t C, int T, size_t W, size_t x0, int isfirst, int islast,
                           const float *snapL, const float *snapR, V *ring, const float *up, const float *down) {
        const size_t S = W + PAD;
        const int N = 2 * T + RB;
        V *top = ring + (size_t)(2 * H + RB) * S;
        V *bot = top + W;
        float *tmp = (float *)(bot + W);
        float *zero = tmp + 8 * W;
        float *bl = zero + 8 * W;
        float *br = bl + rows;
        memset(ring, 0, (size_t)N * S * sizeof(V));
        memset(zero, 0, 8 * W * sizeof(float));

        const size_t hl = isfirst ? 0 : H;
        const size_t hr = islast ? x0 + 8 * W - C : H;
        const size_t own = 8 * W - hl - hr;
        const int direct = hl <= W && hr <= W && hr % 4 == 0;
        const size_t chunk = ((own + 30) / 16 + PARTS - 1) / PARTS * 16;
        const float unit = 1.0f;

        Tile tl;
        tl.W = W;
        tl.jb = (C - 1 - x0) % W;
        tl.mask = _mm256_castsi256_ps(
            _mm256_cmpeq_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32((int)((C - 1 - x0) / W))));
        tl.bl = isfirst ? bl : NULL;
        tl.br = islast ? br : NULL;

        V *tab[2 * (2 * H + RB)];
        for (int i = 0; i < N; i++)
            tab[i] = tab[i + N] = ring + (size_t)i * S;

        int off = 0, safe = 0;
        for (int y = 0; y - T < rows - 1; y += RB) {
            // Row i at time level t lives in base[i - t - y].
            V **base = tab + off + 2 * T;
            int big = 0;
            for (int i = y; i < imin(y + RB, rows); i++) {
                const float *row = grid + (size_t)i * C;
                const float *L = snapL + (size_t)i * H;
                const float *R = islast ? zero : snapR + (size_t)i * H;
                V *dst = base[i - y];
                if (direct) {
                    big |= pack_row(row + x0, L, R, hl, hr, dst, W);
                } else {
                    memcpy(tmp, L, hl * sizeof(float));
                    memcpy(tmp + hl, row + x0 + hl, own * sizeof(float));
                    memcpy(tmp + hl + own, R, hr * sizeof(float));
                    big |= pack_row(tmp, tmp, tmp, 0, 0, dst, W);
                }
                if (isfirst)
                    bl[i] = row[0];
                if (islast)
                    br[i] = row[C - 1];
                if (i == 0)
                    memcpy(top, dst, W * sizeof(V));
                if (i == rows - 1)
                    memcpy(bot, dst, W * sizeof(V));
            }
            if (big && !safe) {
                // Bring the two rows carried for each level back to their true scale.
                safe = 1;
                for (int t = 2; t <= T; t++) {
                    scale_row(base[-2 * t], base[-2 * t], W, down[t - 1]);
                    scale_row(base[1 - 2 * t], base[1 - 2 * t], W, down[t - 1]);
                }
            }

            if (!safe && y > T && y + 2 * RB < rows) {
                const float *pf = grid + (size_t)(y + RB) * C + x0 + hl;
                size_t po = 0;
                int todo = RB;
                for (int t = 1; t <= T; t++) {
                    if (todo) { // prefetch a piece of the next band
                        const size_t e = po + chunk < own + 15 ? po + chunk : own + 15;
                        for (; po < e; po += 16)
                            _mm_prefetch((const char *)(pf + po), _MM_HINT_T1);
                        if (po >= own + 15) {
                            po = 0;
                            pf += C;
                            todo--;
                        }
                    }
                    sweep_band(base - 2 * t, &tl, y - t, up + t);
                }
            } else {
                for (int t = 1; t <= T; t++) {
                    const int i0 = imax(y - t, 0);
                    const int i1 = imin(y - t + RB, rows);
                    const float *g = safe ? &unit : up + t;
                    if (!safe && i1 - i0 == RB && i0 > 0 && i1 < rows) {
                        sweep_band(base - 2 * t, &tl, i0, g);
                        continue;
                    }
                    for (int i = i0; i < i1; i++) {
                        V **q = base + (i - t - y);
                        if (i == 0)
                            scale_row(q[0], top, W, *g);
                        else if (i == rows - 1)
                            scale_row(q[0], bot, W, *g);
                        else
                            sweep_one(q, &tl, i, g, safe ? 0.2f : 1.0f);
                    }
                }
            }

            const float scale = safe ? 1.0f : down[T];
            const int o1 = imin(y - T + RB, rows - 1);
            for (int i = imax(y - T, 1); i < o1; i++) {
                float *row = grid + (size_t)i * C;
                if (direct) {
                    unpack_row(base[i - T - y], row + x0, hl, hr, W, scale);
                } else {
                    unpack_row(base[i - T - y], tmp, 0, 0, W, scale);
                    memcpy(row + x0 + hl, tmp + hl, own * sizeof(float));
                }
                if (isfirst)
                    row[0] = bl[i];
                if (islast)
                    row[C - 1] = br[i];
            }
            off += RB;
            if (off >= N)
                off -= N;
        }
    }

    void stencil(float *grid, int rows, int cols, int steps) {
        if (rows < 3 || cols < 3 || steps < 1)
            return;
        const size_t C = (size_t)cols;
        int want = imax(1, imin(omp_get_max_threads(), MAXT));

        // Tile k covers columns [k * adv, k * adv + 8 * W), halos included.
        size_t n = (C + (size_t)want * TW - 1) / ((size_t)want * TW) * want;
        if (n > C / 128)
            n = C / 128;
        if (n < 1)
            n = 1;
        size_t W = (C + 2 * H * (n - 1) + 32 * n - 1) / (32 * n) * 4;
        if (W < 8)
            W = 8;
        const size_t adv = 8 * W - 2 * H;
        n = C <= 8 * W ? 1 : 1 + (C - 8 * W + adv - 1) / adv;
        if ((size_t)want > n)
            want = (int)n;

        float up[H + 1], down[H + 1];
        double f = 1.0;
        for (int t = 0; t <= H; t++) {
            down[t] = (float)f;
            up[t] = (float)(1.0 / f);
            f *= (double)0.2f;
        }

        const size_t per =
            (((2 * H + RB) * (W + PAD) + 4 * W) * sizeof(V) + 2 * (size_t)rows * sizeof(float) + 4095) & ~(size_t)4095;
        const size_t hs = ((size_t)rows * H + 15) & ~(size_t)15;
        char *raw = malloc(per * want + 2 * n * hs * sizeof(float) + 4096);
        if (!raw)
            abort();
        char *mem = (char *)(((uintptr_t)raw + 4095) & ~(uintptr_t)4095);
        float *snap = (float *)(mem + per * want);

    #pragma omp parallel num_threads(want)
        {
            const size_t nt = (size_t)omp_get_num_threads(), id = (size_t)omp_get_thread_num();
            const size_t k0 = n * id / nt, k1 = n * (id + 1) / nt;
            for (int rem = steps; rem > 0; rem -= H) {
                // Snapshot the halo columns before anyone writes.
                for (int i = 0; i < rows; i++) {
                    for (size_t k = k0; k < k1; k++) {
                        const float *s = grid + (size_t)i * C + k * adv;
                        float *d = snap + 2 * k * hs + (size_t)i * H;
                        if (k > 0)
                            memcpy(d, s, H * sizeof(float));
                        if (k + 1 < n)
                            memcpy(d + hs, s + 8 * W - H, H * sizeof(float));
                    }
                }
    #pragma omp barrier
                for (size_t k = k0; k < k1; k++)
                    run_tile(grid, rows, C, imin(rem, H), W, k * adv, k == 0, k + 1 == n, snap + 2 * k * hs,
                             snap + (2 * k + 1) * hs, (V *)(mem + per * id), up, down);
                if (rem > H) {
    #pragma omp barrier
                }
            }
        }
        free(raw);
    }
    ```

    ```json
    {"knobs": {"RB": [4, 5, 6], "TW": [256, 512], "MIX": [1, 2], "PAD": [2, 6], "MAXT": [1, 64]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 607.6015117950001
