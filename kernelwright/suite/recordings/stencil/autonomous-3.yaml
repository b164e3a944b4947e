version: 1
ended: 1798210082.8741179
request:
  place:
    kernel: stencil
    stage: autonomous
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
      The original takes 45.5 ms.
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

      This is autonomous-2, the version to improve:

      ```c
      // Jacobi sweeps of the five-point heat stencil: time-fused wavefront on lane-transposed rows.
      #include <immintrin.h>
      #include <omp.h>
      #include <stddef.h>
      #include <stdint.h>
      #include <stdlib.h>
      #include <string.h>

      #ifndef RB
      #define RB 4 // rows computed together (1..8)
      #endif
      #ifndef TSTEPS
      #define TSTEPS 20 // time levels per pass
      #endif
      #ifndef PAD
      #define PAD 21 // extra vectors per ring row
      #endif
      #ifndef FMAADD
      #define FMAADD 0 // run one add on the FMA pipes
      #endif
      #ifndef PREFETCH
      #define PREFETCH 1
      #endif

      #define INLINE static inline __attribute__((always_inline))

      // Ring row layout: lane l of vector k holds column l * W + k. Vector W is a ghost.

      INLINE void transpose4(__m256 *v) {
          __m256 a = _mm256_shuffle_ps(v[0], v[1], 0x44);
          __m256 b = _mm256_shuffle_ps(v[0], v[1], 0xEE);
          __m256 c = _mm256_shuffle_ps(v[2], v[3], 0x44);
          __m256 d = _mm256_shuffle_ps(v[2], v[3], 0xEE);
          v[0] = _mm256_shuffle_ps(a, c, 0x88);
          v[1] = _mm256_shuffle_ps(a, c, 0xDD);
          v[2] = _mm256_shuffle_ps(b, d, 0x88);
          v[3] = _mm256_shuffle_ps(b, d, 0xDD);
      }

      static void load_row(float *dst, const float *src, ptrdiff_t cols, ptrdiff_t W) {
          ptrdiff_t k = 0;
          for (; 7 * W + k + 4 <= cols; k += 4) {
              __m256 v[4];
      #pragma GCC unroll 4
              for (int j = 0; j < 4; j++)
                  v[j] = _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(src + j * W + k)),
                                              _mm_loadu_ps(src + (j + 4) * W + k), 1);
              transpose4(v);
      #pragma GCC unroll 4
              for (int j = 0; j < 4; j++)
                  _mm256_store_ps(dst + 8 * (k + j), v[j]);
          }
          for (; k < W; k++)
              for (int l = 0; l < 8; l++) {
                  ptrdiff_t c = l * W + k;
                  dst[8 * k + l] = c < cols ? src[c] : 0.0f;
              }
          _mm256_store_ps(dst + 8 * W, _mm256_setzero_ps());
      }

      static void store_row(float *dst, const float *src, ptrdiff_t cols, ptrdiff_t W) {
          ptrdiff_t k = 0;
          for (; 7 * W + k + 4 <= cols; k += 4) {
              __m256 v[4];
      #pragma GCC unroll 4
              for (int j = 0; j < 4; j++)
                  v[j] = _mm256_load_ps(src + 8 * (k + j));
              transpose4(v);
      #pragma GCC unroll 4
              for (int j = 0; j < 4; j++) {
                  _mm_storeu_ps(dst + j * W + k, _mm256_castps256_ps128(v[j]));
                  _mm_storeu_ps(dst + (j + 4) * W + k, _mm256_extractf128_ps(v[j], 1));
              }
          }
          for (; k < W; k++)
              for (int l = 0; l < 8; l++) {
                  ptrdiff_t c = l * W + k;
                  if (c < cols)
                      dst[c] = src[8 * k + l];
              }
      }

      // Reads slots 0..R+1 and writes the updated rows 1..R into slots 0..R-1.
      // n = 8 * W. The last column is in the vector at offset roff, in the lane set in rmask.
      INLINE void sweep(const int R, float *const *tab, ptrdiff_t n, ptrdiff_t roff, const int *rmask) {
          float *s[RB + 2];
          __m256 c[RB + 1], e[RB], bl[RB], br[RB];
          const __m256i from_prev = _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6);
          const __m256i from_next = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 0);

      #pragma GCC unroll 10
          for (int i = 0; i < R + 2; i++)
              s[i] = tab[i];

      #pragma GCC unroll 8
          for (int i = 0; i < R; i++) {
              c[i] = _mm256_load_ps(s[i + 1]);
              bl[i] = c[i];
              br[i] = _mm256_load_ps(s[i + 1] + roff);
              __m256 left = _mm256_permutevar8x32_ps(_mm256_load_ps(s[i + 1] + n - 8), from_prev);
              e[i] = _mm256_add_ps(left, _mm256_load_ps(s[i])); // left + up
              _mm256_store_ps(s[i + 1] + n, _mm256_permutevar8x32_ps(c[i], from_next));
          }

          const __m256 fifth = _mm256_set1_ps(0.2f);
      #if FMAADD
          __m256 one = _mm256_set1_ps(1.0f);
          __asm__("" : "+x"(one));
      #endif

      #pragma GCC unroll 2
          for (ptrdiff_t k = 0; k < n; k += 8) {
              __m256 carry = _mm256_add_ps(c[0], _mm256_load_ps(s[0] + k + 8));
              c[R] = _mm256_load_ps(s[R + 1] + k);
      #pragma GCC unroll 8
              for (int i = 0; i < R; i++) {
                  __m256 right = _mm256_load_ps(s[i + 1] + k + 8);
                  // right + down here is also left + up of the next row in the next column
                  __m256 d = _mm256_add_ps(right, c[i + 1]);
      #if FMAADD
                  __m256 sum = _mm256_fmadd_ps(c[i], one, e[i]);
      #else
                  __m256 sum = _mm256_add_ps(c[i], e[i]);
      #endif
                  _mm256_store_ps(s[i] + k, _mm256_mul_ps(_mm256_add_ps(sum, d), fifth));
                  e[i] = carry;
                  carry = d;
                  c[i] = right;
              }
          }

          // Restore the two fixed border columns.
          const __m256 m = _mm256_castsi256_ps(_mm256_loadu_si256((const __m256i *)rmask));
      #pragma GCC unroll 8
          for (int i = 0; i < R; i++) {
              _mm256_store_ps(s[i], _mm256_blend_ps(_mm256_load_ps(s[i]), bl[i], 1));
              _mm256_store_ps(s[i] + roff, _mm256_blendv_ps(_mm256_load_ps(s[i] + roff), br[i], m));
          }
      }

      static __attribute__((noinline)) void sweep_block(float *const *tab, ptrdiff_t n, ptrdiff_t roff,
                                                        const int *rmask) {
          sweep(RB, tab, n, roff, rmask);
      }

      static __attribute__((noinline)) void sweep_one(float *const *tab, ptrdiff_t n, ptrdiff_t roff,
                                                      const int *rmask) {
          sweep(1, tab, n, roff, rmask);
      }

      INLINE ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
      INLINE ptrdiff_t greater(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }

      // Advances rows [a, b) by T steps. top and bot are private copies of the halo rows.
      static void run_band(float *grid, ptrdiff_t rows, ptrdiff_t cols, ptrdiff_t a, ptrdiff_t b, int T,
                           float *ring, ptrdiff_t stride, const float *top, const float *bot) {
          const ptrdiff_t W = (cols + 7) / 8, n = 8 * W;
          const ptrdiff_t roff = 8 * ((cols - 1) % W);
          const ptrdiff_t lo0 = greater(0, a - T), hi0 = lesser(rows, b + T);
          const int N = 2 * T + RB;
          int rmask[8] = {0};
          rmask[(cols - 1) / W] = -1;

          float *slots[2 * (2 * TSTEPS + RB)];
          for (int j = 0; j < N; j++)
              slots[j] = slots[j + N] = ring + j * stride;

      #if PREFETCH
          const ptrdiff_t chunk = ((RB * cols + 15) / 16 + T - 1) / T * 16;
      #endif

          int head = 0;
          for (ptrdiff_t p = lo0; p - T < b; p += RB) {
              // Row p - t + r of level t lives in tab[2 * (T - t) + r].
              float *const *tab = slots + head;

              for (int r = 0; r < RB && p + r < hi0; r++) {
                  const ptrdiff_t i = p + r;
                  const float *src = i < a    ? top + (i - lo0) * cols
                                     : i >= b ? bot + (i - b) * cols
                                              : grid + i * cols;
                  load_row(tab[2 * T + r], src, cols, W);
              }

      #if PREFETCH
              ptrdiff_t pf = greater(p + RB, a) * cols;
              const ptrdiff_t pf_end = lesser(p + 2 * RB, b) * cols;
      #endif

              for (int t = 1; t <= T; t++) {
      #if PREFETCH
                  for (const ptrdiff_t stop = lesser(pf + chunk, pf_end); pf < stop; pf += 16)
                      _mm_prefetch((const char *)(grid + pf), _MM_HINT_T1);
      #endif
                  const ptrdiff_t first = p - t;
                  const ptrdiff_t lo = greater(first, greater(0, a - (T - t)));
                  const ptrdiff_t hi = lesser(first + RB, lesser(rows, b + (T - t)));
                  float *const *level = tab + 2 * (T - t);
                  if (hi - lo == RB && lo > 0 && hi < rows) {
                      sweep_block(level, n, roff, rmask);
                  } else {
                      for (ptrdiff_t i = lo; i < hi; i++) {
                          float *const *q = level + (i - first);
                          if (i == 0 || i == rows - 1)
                              memcpy(q[0], q[1], sizeof(float) * (size_t)(n + 8));
                          else
                              sweep_one(q, n, roff, rmask);
                      }
                  }
              }

              for (int r = 0; r < RB; r++) {
                  const ptrdiff_t i = p - T + r;
                  if (i >= a && i < b)
                      store_row(grid + i * cols, tab[r], cols, W);
              }

              head += RB;
              if (head >= N)
                  head -= N;
          }
      }

      void stencil(float *grid, int rows, int cols, int steps) {
          if (rows < 3 || cols < 3 || steps <= 0)
              return;

          const int Tmax = steps < TSTEPS ? steps : TSTEPS;
          const ptrdiff_t C = cols, W = (C + 7) / 8;
          const ptrdiff_t stride = 8 * ((W + 2 + PAD) & ~(ptrdiff_t)1);
          const size_t ring_size = (size_t)(2 * Tmax + RB) * (size_t)stride;
          const size_t halo_size = (size_t)Tmax * (size_t)C;
          const size_t per_thread = (ring_size + 2 * halo_size + 63) & ~(size_t)31;

          int want = omp_get_max_threads();
          if (want > (rows - 2) / 32)
              want = (rows - 2) / 32;
          if (want < 1)
              want = 1;

          void *raw = malloc(sizeof(float) * per_thread * (size_t)want + 64);
          if (!raw)
              abort();
          float *scratch = (float *)(((uintptr_t)raw + 63) & ~(uintptr_t)63);

      #pragma omp parallel num_threads(want)
          {
              const int nt = omp_get_num_threads(), id = omp_get_thread_num();
              const ptrdiff_t a = 1 + (ptrdiff_t)(rows - 2) * id / nt;
              const ptrdiff_t b = 1 + (ptrdiff_t)(rows - 2) * (id + 1) / nt;
              float *ring = scratch + per_thread * (size_t)id;
              float *top = ring + ring_size;

              for (int left = steps; left > 0;) {
                  const int T = left < Tmax ? left : Tmax;
                  const ptrdiff_t lo = greater(0, a - T), hi = lesser(rows, b + T);
                  float *bot = top + (a - lo) * C;
                  memcpy(top, grid + lo * C, sizeof(float) * (size_t)((a - lo) * C));
                  memcpy(bot, grid + b * C, sizeof(float) * (size_t)((hi - b) * C));
      #pragma omp barrier
                  run_band(grid, rows, C, a, b, T, ring, stride, top, bot);
                  left -= T;
                  if (left > 0) {
      #pragma omp barrier
                  }
              }
          }
          free(raw);
      }
      ```

      It takes 1.16 ms. Touching each argument once in that time is 3.6 GB/s; a plain copy of as much data reaches 30.4 GB/s here.

      The best time in ms at each value of each knob:
      - RB: 3 -> 1.28, 4 -> 1.16, 5 -> 1.2
      - TSTEPS: 10 -> 1.41, 20 -> 1.16
      - PAD: 1 -> 1.28, 21 -> 1.16
      - FMAADD: 0 -> 1.16, 1 -> 1.28
      - PREFETCH: 0 -> 1.35, 1 -> 1.16

      The compiler's remarks:
      line 53: loop vectorized using 32 byte vectors
      line 165: loop vectorized using 32 byte vectors

      ## Tried so far

      ### autonomous-2, from original
      The only measurement so far is the original's 45.5 ms, so the diagnosis stands: data movement on one thread. With three rewrites left, I merged the register and slot reuse into the first step and changed the row layout to remove unaligned loads. The code has not been compiled or run, and the times are estimates. ## Revised plan 1. **Fused in-place wavefront on lane-transposed rows (carried out here, about 0.8-1.5 ms).** - Each thread takes a band of rows through up to `TSTEPS` time levels in one
      Outcome: 48 configurations, best 1.16 ms, 7.19x (6.68 to 7.73) against original: confirmed


      ## Task

      This is your plan so far:

      ```text
      The only measurement so far is the original's 45.5 ms, so the diagnosis stands: data movement on one thread. With three rewrites left, I merged the register and slot reuse into the first step and changed the row layout to remove unaligned loads. The code has not been compiled or run, and the times are estimates.

      ## Revised plan

      1. **Fused in-place wavefront on lane-transposed rows (carried out here, about 0.8-1.5 ms).**
         - Each thread takes a band of rows through up to `TSTEPS` time levels in one pass, recomputing a private halo.
         - Rows are transposed on entry so that each AVX lane holds one eighth of the row. Left and right neighbours are then whole aligned vectors that stay in registers.
         - Level t+1 of row i overwrites level t of row i-1, so a ring of 2T + `RB` rows (about 200 KB) holds all levels.
         - `RB` rows are computed together. Each diagonal pair sum serves two outputs, which leaves about 3.25 adds, 1 multiply and 1.5 loads per vector at `RB` = 4.
         - One add can run on the FMA pipes, and the next input rows are prefetched.
      2. **Cut L2 traffic if the sweep shows sensitivity to `RB` or `PAD`.** Use column strips that fit in L1, or fuse two time levels in registers.
      3. **Trim the fixed costs.** Overlap the transposes with arithmetic, shrink the halo copy and scratch memory, and tune unrolling.
      ```

      2 rewrites are left, this one included. Revise the plan in the light of the measurements, and carry out its first step.

      ## Rules

      - Keep the entry point `void stencil(float *grid, int rows, int cols, int steps)`, and give one complete source file.
      - Every argument must end as the original leaves it, for every size from 1 up (odd and non-square too) and any data. Outputs may hold junk on entry. Float sums may be reordered, but the error must stay within a few times the original's own rounding error, for small results too.
      - Arrays are aligned only to their element size, and nothing outside them may be read or written. No two overlap.
      - No data races, and no state kept between launches.
      - OpenMP and this processor's intrinsics are available. Any number of threads must work. Link nothing but the C library and libm.
      - Make each choice that is worth measuring (tile sizes, unrolling, variants) a knob: a macro with a default, `#ifndef NAME` / `#define NAME value` / `#endif`. We sweep the knobs. Every combination must be right, unless a restriction rules it out.

      ## Reply

      Give the revised plan as a numbered list, with the step that you carry out first.
      Then give the source in one fenced code block, and last the values to try, at most 48 combinations, like this:

      ```json
      {"knobs": {"TILE": [16, 32, 64], "UNROLL": [1, 4]}, "restrictions": ["TILE % UNROLL == 0"]}
      ```
  parent: autonomous-2
reply:
  text: |
    The measurements point to two costs:

    - `TSTEPS` = 10 adds 0.25 ms, so one pass of row input and output costs about that much. That is far more than its shuffles need, which suggests cache misses.
    - The remaining 0.9 ms is the sweeps, at roughly 2.1 cycles per vector. Moving an add to the FMA pipes did not help while those pipes also ran the multiply.

    The new code has not been compiled or run, and the times are estimates.

    ## Revised plan

    1. **Remove the per-step multiply and hide the row I/O misses (carried out here, about 0.85-1.0 ms).**
       - The factor 0.2^T is applied once, when a row is written back. This frees the FMA pipes for one of the three adds.
       - Incoming rows are checked for values that could overflow. If one appears, the ring is rescaled and the pass continues with a multiply in every step.
       - The inner loop is reordered so that it needs no register moves.
       - Prefetches of the next input rows are spread through the sweep, and the two ring rows that come from L2 can be prefetched too.
       - Each slot is written out and refilled at once, using full-width stores. Each transpose prefetches the row that the next one needs.
    2. **Last rewrite.** If the arithmetic knobs make no difference, halve the L2 traffic with half-width strips and 8 rows per level. Otherwise, fuse the transposes into the first and last sweeps and retune the padding.

    ```c
    // Jacobi sweeps of the five-point heat stencil: time-fused wavefront on lane-transposed rows,
    // with the scaling deferred to the end of each pass.
    #include <immintrin.h>
    #include <omp.h>
    #include <stddef.h>
    #include <stdint.h>
    #include <stdlib.h>
    #include <string.h>

    #ifndef RB
    #define RB 4 // rows computed together (1..8)
    #endif
    #ifndef PAD
    #define PAD 21 // extra vectors per ring row
    #endif
    #ifndef DEFER
    #define DEFER 1 // scale once per pass
    #endif
    #ifndef FMAADD
    #define FMAADD 1 // run one add on the FMA pipes
    #endif
    #ifndef SPREAD
    #define SPREAD 1 // input prefetch inside the sweep (1) or before it (0)
    #endif
    #ifndef PFD
    #define PFD 0 // ring prefetch distance in floats, 0 for none
    #endif
    #ifndef IOPF
    #define IOPF 1 // prefetch inside the transposes
    #endif

    #define TSTEPS 20 // time levels per pass; 2^64 * 5^TSTEPS must fit in a float

    #define INLINE static inline __attribute__((always_inline))
    #define NOINLINE static __attribute__((noinline))

    // Ring row layout: lane l of vector k holds column l * W + k. Vector W is a ghost.
    // W is a multiple of 8. In deferred mode, level t is stored divided by 0.2f^t.

    INLINE ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
    INLINE ptrdiff_t greater(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }

    INLINE void transpose4(__m256 *v) {
        __m256 a = _mm256_shuffle_ps(v[0], v[1], 0x44);
        __m256 b = _mm256_shuffle_ps(v[0], v[1], 0xEE);
        __m256 c = _mm256_shuffle_ps(v[2], v[3], 0x44);
        __m256 d = _mm256_shuffle_ps(v[2], v[3], 0xEE);
        v[0] = _mm256_shuffle_ps(a, c, 0x88);
        v[1] = _mm256_shuffle_ps(a, c, 0xDD);
        v[2] = _mm256_shuffle_ps(b, d, 0x88);
        v[3] = _mm256_shuffle_ps(b, d, 0xDD);
    }

    INLINE __m256 load_halves(const float *lo, const float *hi) {
        return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(lo)), _mm_loadu_ps(hi), 1);
    }

    // x / 0.2f
    INLINE __m256 grow(__m256 x) {
        return _mm256_fmadd_ps(x, _mm256_set1_ps(5.0f), _mm256_mul_ps(x, _mm256_set1_ps(-7.4505805e-8f)));
    }

    INLINE void prefetch4(const float *p) {
    #if IOPF
    #pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            _mm_prefetch((const char *)(p + 16 * j), _MM_HINT_T0);
    #else
        (void)p;
    #endif
    }

    // Returns nonzero if the row holds values too large for deferred scaling.
    NOINLINE int load_row(float *dst, const float *src, ptrdiff_t W, const float *pf) {
        __m256 acc[4];
    #pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            acc[j] = _mm256_setzero_ps();
        for (ptrdiff_t k = 0; k < W; k += 8) {
            prefetch4(pf + 8 * k);
    #pragma GCC unroll 2
            for (int h = 0; h < 8; h += 4) {
                __m256 v[4];
    #pragma GCC unroll 4
                for (int j = 0; j < 4; j++)
                    v[j] = load_halves(src + j * W + k + h, src + (j + 4) * W + k + h);
                transpose4(v);
    #pragma GCC unroll 4
                for (int j = 0; j < 4; j++) {
                    _mm256_store_ps(dst + 8 * (k + h + j), v[j]);
                    if (DEFER)
                        acc[j] = _mm256_fmadd_ps(v[j], v[j], acc[j]);
                }
            }
        }
        _mm256_store_ps(dst + 8 * W, _mm256_setzero_ps());
        __m256 sum = _mm256_add_ps(_mm256_add_ps(acc[0], acc[1]), _mm256_add_ps(acc[2], acc[3]));
        return _mm256_movemask_ps(_mm256_cmp_ps(sum, _mm256_set1_ps(1e38f), _CMP_LT_OQ)) != 0xFF;
    }

    NOINLINE void store_row(float *dst, const float *src, ptrdiff_t W, float scale, const float *pf) {
        const __m256 f = _mm256_set1_ps(scale);
        for (ptrdiff_t k = 0; k < W; k += 8) {
            prefetch4(pf + 8 * k);
    #pragma GCC unroll 2
            for (int h = 0; h < 8; h += 4) {
                __m256 v[4];
    #pragma GCC unroll 4
                for (int j = 0; j < 4; j++)
                    v[j] = load_halves(src + 8 * (k + j) + h, src + 8 * (k + j + 4) + h);
                transpose4(v);
    #pragma GCC unroll 4
                for (int j = 0; j < 4; j++)
                    _mm256_storeu_ps(dst + (h + j) * W + k, DEFER ? _mm256_mul_ps(v[j], f) : v[j]);
            }
        }
    }

    INLINE __m256 finish(const int deferred, __m256 t, __m256 d, __m256 factor) {
        if (!deferred)
            return _mm256_mul_ps(_mm256_add_ps(t, d), factor);
        return FMAADD ? _mm256_fmadd_ps(d, factor, t) : _mm256_add_ps(t, d);
    }

    // Reads slots 0..R+1 and writes the updated rows 1..R into slots 0..R-1.
    // n = 8 * W. The last column is in the vector at offset roff, in the lane set in rmask.
    // Prefetches n / 4 floats from pf.
    INLINE void sweep(const int R, const int deferred, float *const *tab, ptrdiff_t n, ptrdiff_t roff,
                      const int *rmask, const float *pf) {
        float *s[RB + 2];
        __m256 c[RB], e[RB], edge[2 * RB];
        const __m256i from_prev = _mm256_setr_epi32(7, 0, 1, 2, 3, 4, 5, 6);
        const __m256i from_next = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 0);

    #if !SPREAD
        for (ptrdiff_t k = 0; k < n; k += 64, pf += 16)
            _mm_prefetch((const char *)pf, _MM_HINT_T1);
    #endif

    #pragma GCC unroll 10
        for (int i = 0; i < R + 2; i++)
            s[i] = tab[i];

    #pragma GCC unroll 8
        for (int i = 0; i < R; i++) {
            c[i] = _mm256_load_ps(s[i + 1]);
            __m256 last = _mm256_load_ps(s[i + 1] + roff);
            edge[2 * i] = deferred ? grow(c[i]) : c[i];
            edge[2 * i + 1] = deferred ? grow(last) : last;
            __m256 left = _mm256_permutevar8x32_ps(_mm256_load_ps(s[i + 1] + n - 8), from_prev);
            e[i] = _mm256_add_ps(left, _mm256_load_ps(s[i])); // left + up
            _mm256_store_ps(s[i + 1] + n, _mm256_permutevar8x32_ps(c[i], from_next));
        }
        __asm__ volatile("" : : "r"(edge) : "memory"); // keep the border values out of registers

        __m256 factor = _mm256_set1_ps(deferred ? 1.0f : 0.2f);
        __asm__("" : "+x"(factor));

        for (ptrdiff_t k0 = 0; k0 < n; k0 += 64) {
    #if SPREAD
            _mm_prefetch((const char *)pf, _MM_HINT_T1);
            pf += 16;
    #endif
    #pragma GCC unroll 8
            for (int u = 0; u < 8; u++) {
                const ptrdiff_t k = k0 + 8 * u;
    #if PFD
                _mm_prefetch((const char *)(((u & 1) ? s[1] : s[0]) + k + PFD), _MM_HINT_T0);
    #endif
                __m256 prev = _mm256_load_ps(s[0] + k + 8);
                __m256 pending = prev;
    #pragma GCC unroll 8
                for (int i = 0; i < R; i++) {
                    __m256 t = _mm256_add_ps(e[i], c[i]);
                    // right + down of the row above, and left + up of this row in the next column
                    e[i] = _mm256_add_ps(prev, c[i]);
                    if (i > 0)
                        _mm256_store_ps(s[i - 1] + k, finish(deferred, pending, e[i], factor));
                    prev = c[i] = _mm256_load_ps(s[i + 1] + k + 8);
                    pending = t;
                }
                __m256 d = _mm256_add_ps(prev, _mm256_load_ps(s[R + 1] + k));
                _mm256_store_ps(s[R - 1] + k, finish(deferred, pending, d, factor));
            }
        }

        // Restore the two fixed border columns.
        __asm__ volatile("" : : "r"(edge) : "memory");
        const __m256 m = _mm256_castsi256_ps(_mm256_loadu_si256((const __m256i *)rmask));
    #pragma GCC unroll 8
        for (int i = 0; i < R; i++) {
            float *q = tab[i];
            _mm256_store_ps(q, _mm256_blend_ps(_mm256_load_ps(q), edge[2 * i], 1));
            _mm256_store_ps(q + roff, _mm256_blendv_ps(_mm256_load_ps(q + roff), edge[2 * i + 1], m));
        }
    }

    #define DEFINE_SWEEP(name, R, deferred)                                                                     \
        NOINLINE void name(float *const *tab, ptrdiff_t n, ptrdiff_t roff, const int *rmask, const float *pf) { \
            sweep(R, deferred, tab, n, roff, rmask, pf);                                                        \
        }

    DEFINE_SWEEP(block_deferred, RB, 1)
    DEFINE_SWEEP(block_scaled, RB, 0)
    DEFINE_SWEEP(one_deferred, 1, 1)
    DEFINE_SWEEP(one_scaled, 1, 0)

    // Advances rows [a, b) by T steps. top and bot are private copies of the halo rows.
    static void run_band(float *grid, ptrdiff_t rows, ptrdiff_t cols, ptrdiff_t W, ptrdiff_t a, ptrdiff_t b,
                         int T, float *ring, ptrdiff_t stride, float *stage, const float *top,
                         const float *bot) {
        const ptrdiff_t n = 8 * W;
        const ptrdiff_t roff = 8 * ((cols - 1) % W);
        const ptrdiff_t lo0 = greater(0, a - T), hi0 = lesser(rows, b + T);
        const int N = 2 * T + RB;
        const int exact = n == cols;
        int rmask[8] = {0};
        rmask[(cols - 1) / W] = -1;

        float *slots[2 * (2 * TSTEPS + RB)];
        for (int j = 0; j < N; j++)
            slots[j] = slots[j + N] = ring + j * stride;

        float power[TSTEPS + 1];
        double w = 1.0;
        for (int t = 0; t <= T; t++, w *= (double)0.2f)
            power[t] = (float)w;

        int deferred = DEFER;
        int head = 0;
        for (ptrdiff_t p = lo0;; p += RB) {
            // Row p - t + r of level t lives in tab[2 * (T - t) + r].
            float *const *tab = slots + head;
            int large = 0;

            // Write out the rows finished in the last round and refill their slots.
            for (int r = 0; r < RB; r++) {
                float *slot = tab[2 * T + r];
                const ptrdiff_t i = p + r, o = i - RB - T;
                const float *src = i >= hi0 ? slot
                                   : i < a  ? top + (i - lo0) * cols
                                   : i >= b ? bot + (i - b) * cols
                                            : grid + i * cols;
                if (o >= a && o < b) {
                    float *dst = grid + o * cols;
                    const float scale = deferred ? power[T] : 1.0f;
                    if (exact) {
                        const float first = dst[0], last = dst[cols - 1];
                        store_row(dst, slot, W, scale, src);
                        dst[0] = first;
                        dst[cols - 1] = last;
                    } else {
                        store_row(stage, slot, W, scale, slot);
                        memcpy(dst + 1, stage + 1, sizeof(float) * (size_t)(cols - 2));
                    }
                }
                if (i < hi0) {
                    if (exact) {
                        const float *next = r + 1 < RB && o + 1 >= a && o + 1 < b ? grid + (o + 1) * cols : slot;
                        large |= load_row(slot, src, W, next);
                    } else {
                        memcpy(stage, src, sizeof(float) * (size_t)cols);
                        memset(stage + cols, 0, sizeof(float) * (size_t)(n - cols));
                        large |= load_row(slot, stage, W, slot);
                    }
                }
            }
            if (p - T >= b)
                break;

            if (deferred && large) {
                // Bring the rows in flight back to their true scale, and scale every step from here on.
                for (int j = 0; j < 2 * T; j++) {
                    const float f = power[T - 1 - j / 2];
                    float *q = tab[j];
                    for (ptrdiff_t k = 0; k < n; k++)
                        q[k] *= f;
                }
                deferred = 0;
            }

            ptrdiff_t pf = greater(p + RB, a) * cols;
            const ptrdiff_t pf_end = lesser(lesser(p + 2 * RB, b) * cols, rows * cols - n / 4);

            for (int t = 1; t <= T; t++, pf += n / 4) {
                const ptrdiff_t first = p - t;
                const ptrdiff_t lo = greater(first, greater(0, a - (T - t)));
                const ptrdiff_t hi = lesser(first + RB, lesser(rows, b + (T - t)));
                float *const *level = tab + 2 * (T - t);
                const float *ahead = pf < pf_end ? grid + pf : level[2];
                if (hi - lo == RB && lo > 0 && hi < rows) {
                    if (deferred)
                        block_deferred(level, n, roff, rmask, ahead);
                    else
                        block_scaled(level, n, roff, rmask, ahead);
                } else {
                    for (ptrdiff_t i = lo; i < hi; i++) {
                        float *const *q = level + (i - first);
                        if (i == 0 || i == rows - 1) {
                            float *to = q[0];
                            const float *from = q[1];
                            if (deferred) {
                                for (ptrdiff_t k = 0; k < n; k += 8)
                                    _mm256_store_ps(to + k, grow(_mm256_load_ps(from + k)));
                            } else {
                                memcpy(to, from, sizeof(float) * (size_t)n);
                            }
                        } else if (deferred) {
                            one_deferred(q, n, roff, rmask, ahead);
                        } else {
                            one_scaled(q, n, roff, rmask, ahead);
                        }
                    }
                }
            }

            head += RB;
            if (head >= N)
                head -= N;
        }
    }

    void stencil(float *grid, int rows, int cols, int steps) {
        if (rows < 3 || cols < 3 || steps <= 0)
            return;

        const int Tmax = steps < TSTEPS ? steps : TSTEPS;
        const ptrdiff_t C = cols, W = (C + 63) / 64 * 8;
        const ptrdiff_t stride = 8 * ((W + 2 + PAD) & ~(ptrdiff_t)1);
        const size_t ring_size = (size_t)(2 * Tmax + RB) * (size_t)stride;
        const size_t halo_size = (size_t)Tmax * (size_t)C;
        const size_t per_thread = (ring_size + (size_t)stride + 2 * halo_size + 63) & ~(size_t)31;

        int want = omp_get_max_threads();
        if (want > (rows - 2) / 32)
            want = (rows - 2) / 32;
        if (want < 1)
            want = 1;

        void *raw = malloc(sizeof(float) * per_thread * (size_t)want + 64);
        if (!raw)
            abort();
        float *scratch = (float *)(((uintptr_t)raw + 63) & ~(uintptr_t)63);

    #pragma omp parallel num_threads(want)
        {
            const int nt = omp_get_num_threads(), id = omp_get_thread_num();
            const ptrdiff_t a = 1 + (ptrdiff_t)(rows - 2) * id / nt;
            const ptrdiff_t b = 1 + (ptrdiff_t)(rows - 2) * (id + 1) / nt;
            float *ring = scratch + per_thread * (size_t)id;
            float *stage = ring + ring_size;
            float *top = stage + stride;

            for (int left = steps; left > 0;) {
                const int T = left < Tmax ? left : Tmax;
                const ptrdiff_t lo = greater(0, a - T), hi = lesser(rows, b + T);
                float *bot = top + (a - lo) * C;
                memcpy(top, grid + lo * C, sizeof(float) * (size_t)((a - lo) * C));
                memcpy(bot, grid + b * C, sizeof(float) * (size_t)((hi - b) * C));
    #pragma omp barrier
                run_band(grid, rows, C, W, a, b, T, ring, stride, stage, top, bot);
                left -= T;
                if (left > 0) {
    #pragma omp barrier
                }
            }
        }
        free(raw);
    }
    ```

    ```json
    {"knobs": {"RB": [4, 5], "DEFER": [0, 1], "FMAADD": [0, 1], "SPREAD": [0, 1], "PFD": [0, 96], "IOPF": [0, 1]}, "restrictions": ["FMAADD <= DEFER"]}
    ```
  model: command:relay
  seconds: 427.5623545679996
