version: 1
ended: 1798208865.4712346
request:
  place:
    kernel: stencil
    stage: evolve
    round: 1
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

      It takes 12.2 ms. Touching each argument once in that time is 0.344 GB/s; a plain copy of as much data reaches 52.6 GB/s here.

      The compiler's remarks:
      line 10: loop vectorized using 32 byte vectors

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
  parent: original
reply:
  text: |
    I fused the time steps into one in-place, cache-resident wavefront per thread, using lane-transposed rows (so the inner loop has only aligned loads and no shuffles) and a multi-row register kernel that shares diagonal partial sums.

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
    #define PAD 18 // padding per ring row, in vectors (at least 1)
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

    ```json
    {"knobs": {"RB": [3, 4, 5, 6], "PAD": [2, 18, 26], "USE_FMA": [0, 1], "PF": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 464.4306463759999
