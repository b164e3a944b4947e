version: 1
ended: 1798209607.7379518
request:
  place:
    kernel: stencil
    stage: autonomous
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
      The original takes 45.5 ms.
      This is the original:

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

      It takes 45.5 ms. Touching each argument once in that time is 0.0921 GB/s; a plain copy of as much data reaches 30.4 GB/s here.

      The compiler's remarks:
      line 10: loop vectorized using 32 byte vectors

      ## Task

      This is your plan so far:

      ```text
      ## What limits it now

      The limit is data movement on a single thread. The loop is already vectorized, but each of the 20 steps copies the 4 MB grid and then sweeps it again. That is at least 320 MB of traffic, with an 8 MB working set that does not fit in the 512 KB L2. The 4 MB malloc may add page faults, and the 4096-byte row stride puts vertical neighbours in the same L1 sets and risks 4K load/store aliasing.

      The arithmetic is small: 21 M updates are 2.6 M AVX vectors of 4 adds and 1 multiply. At 2.5-3 cycles per vector, that is about 2.5 ms on one core, or 1.3 ms on two. The times below are estimates.

      ## Steps

      1. **Fuse the time steps into one in-place wavefront pass on two threads (about 2-3 ms).**
         - Remove the full-size copy. Each thread owns half of the interior rows and carries them through T = min(remaining steps, 20) time levels in one pass.
         - Before each pass, each thread saves the T neighbouring rows it needs from the other half, followed by one barrier. It recomputes this shrinking halo privately (about 2% extra work), so the only other barrier is between passes.
         - Keep a ring of 3 rows per level. As input row r arrives, compute row r-1 of level 1, row r-2 of level 2, and so on. The last level writes directly to the grid. The rings take about 250 KB per thread and fit in L2, and the grid is read and written once.
         - Align the ring rows to 64 bytes and pad their stride (for example cols + 80 floats) to spread the cache sets.
         - Use an AVX2 row kernel, unrolled 4 times, with aligned ring stores starting at column 0 and the two border values restored afterwards. Keep the original order of additions.
         - Carry the fixed top and bottom rows through every level. Handle column tails, tiny grids and steps <= 0.

      2. **Reuse rows in registers (about 1.5-2 ms).** Advance the wavefront 4 rows at a time, with 6 rows per level, and compute the 4 output rows together for each column vector. The centre vectors then also serve as up and down neighbours, which cuts loads from 5 to 3.5 per output and L2 row reads from 3 to 1.5. Use T = 10 (two passes) so that the rings stay in L2. If the cache-line-crossing left and right loads dominate, build one of them from registers with vperm2f128 + vpalignr.

      3. **Keep the level-to-level traffic in L1 (a further 10-20% at most).** Reuse row slots across levels: level t+1 of row i overwrites level t of row i-1 once it has been consumed, so newly written lines are already in L1. If L2 traffic still matters, split the columns into overlapping strips of about 256 with a T-wide halo, saving the original edge columns before they are overwritten. Tune the strip width and T (5, 10, 20) to fit in 32 KB, and prefetch the next input rows. Keep this step only if it measures faster.
      ```

      3 rewrites are left, this one included. Revise the plan in the light of the measurements, and carry out its first step.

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
  parent: original
reply:
  text: |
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
    #define FMAADD 1 // run one add on the FMA pipes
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

    ```json
    {"knobs": {"RB": [3, 4, 5], "TSTEPS": [10, 20], "PAD": [1, 21], "FMAADD": [0, 1], "PREFETCH": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 363.5206832969998
