version: 1
ended: 1798208711.3980315
request:
  place:
    kernel: convolution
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

      It is timed with out[768 x 768], image[774 x 774], filter[7 x 7], rows=768, cols=768, size=7.
      The original takes 41.3 ms.
      The original is the specification:

      ```c
      // Slides a square filter of `size` over an image that is `size - 1` larger than the output each way.
      void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
          for (int i = 0; i < rows; i++)
              for (int j = 0; j < cols; j++) {
                  float sum = 0;
                  for (int u = 0; u < size; u++)
                      for (int v = 0; v < size; v++) sum += image[(i + u) * (cols + size - 1) + j + v] * filter[u * size + v];
                  out[i * cols + j] = sum;
              }
      }
      ```

      This is one_prompt-2, the version to improve:

      ```c
      #include <immintrin.h>
      #include <stddef.h>
      #include <stdint.h>
      #include <omp.h>

      // Register tile: 10 * rows + vectors per row.
      #ifndef SHAPE
      #define SHAPE 52
      #endif
      // Unroll the loop over filter columns.
      #ifndef UNROLL
      #define UNROLL 0
      #endif
      // Prefetch: 0 = off, 1 = next band (image and output), 2 = ahead in this band, 3 = next band (image only).
      #ifndef PF
      #define PF 2
      #endif

      #define RB (SHAPE / 10)
      #define CB (SHAPE % 10)
      #define TW (CB * 8)
      // Keep the live taps in registers if they fit; otherwise keep the image vectors.
      #define RING (RB * CB + (RB < 7 ? RB : 7) + 1 <= 16)
      #define MAXPARTS 64

      #define INLINE static inline __attribute__((always_inline))
      #define LOAD(d, p) __asm__ volatile("vmovups %1, %0" : "=x"(d) : "m"(*(const __m256_u *)(p)))
      #define BCAST(d, p) __asm__ volatile("vbroadcastss %1, %0" : "=x"(d) : "m"(*(p)))
      #define FMA(acc_, x_, k_)                                                      \
          do {                                                                       \
              __m256 a_ = (acc_);                                                    \
              __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(a_) : "x"(x_), "x"(k_)); \
              (acc_) = a_;                                                           \
          } while (0)

      INLINE void tile7(float *o, const float *im, const float *f, const ptrdiff_t cols,
                        const float *pi, const float *po) {
          const ptrdiff_t w = cols + 6;
          __m256 acc[RB][CB];
          (void)pi;
          (void)po;
      #pragma GCC unroll 16
          for (int r = 0; r < RB; r++) {
      #pragma GCC unroll 8
              for (int c = 0; c < CB; c++) acc[r][c] = _mm256_setzero_ps();
          }
      #if UNROLL
      #pragma GCC unroll 7
      #else
      #pragma GCC unroll 1
      #endif
          for (int v = 0; v < 7; v++) {
              const float *p = im + v;
      #if !UNROLL
              __asm__("" : "+r"(p));
      #endif
      #if PF == 1 || PF == 3
              __builtin_prefetch(pi + v * (RB * TW / 7), 0, 2);
      #endif
      #if PF == 1
              __builtin_prefetch(po + v * (RB * TW / 7), 0, 2);
      #endif
      #if RING
              __m256 k[7];
      #pragma GCC unroll 16
              for (int r = 0; r < RB + 6; r++) {
                  if (r < 7) {
                      __m256 t;
                      BCAST(t, f + r * 7 + v);
                      k[r] = t;
                  }
      #pragma GCC unroll 8
                  for (int c = 0; c < CB; c++) {
                      __m256 x;
                      LOAD(x, p + r * w + 8 * c);
      #pragma GCC unroll 16
                      for (int q = 0; q < RB; q++) {
                          if (r - q >= 0 && r - q < 7) FMA(acc[q][c], x, k[r - q]);
                      }
                  }
              }
      #else
      #pragma GCC unroll 16
              for (int r = 0; r < RB + 6; r++) {
                  __m256 x[CB];
      #pragma GCC unroll 8
                  for (int c = 0; c < CB; c++) {
                      __m256 t;
                      LOAD(t, p + r * w + 8 * c);
                      x[c] = t;
                  }
      #pragma GCC unroll 16
                  for (int q = 0; q < RB; q++) {
                      if (r - q >= 0 && r - q < 7) {
                          __m256 k;
                          BCAST(k, f + (r - q) * 7 + v);
      #pragma GCC unroll 8
                          for (int c = 0; c < CB; c++) FMA(acc[q][c], x[c], k);
                      }
                  }
              }
      #endif
          }
      #pragma GCC unroll 16
          for (int r = 0; r < RB; r++) {
      #pragma GCC unroll 8
              for (int c = 0; c < CB; c++) _mm256_storeu_ps(o + r * cols + 8 * c, acc[r][c]);
          }
      }

      // RB output rows; needs cols >= TW. `ahead` is RB if a whole band follows, otherwise 0.
      INLINE void band7(float *o, const float *im, const float *f, const ptrdiff_t cols, ptrdiff_t ahead) {
          const ptrdiff_t w = cols + 6;
          const float *pi = im + (ahead + 6) * w;
          const float *po = o + ahead * cols;
          for (ptrdiff_t jj = 0; jj < cols; jj += TW) {
              const ptrdiff_t j = jj + TW <= cols ? jj : cols - TW;
              float *ot = o + j;
              const float *it = im + j;
              __asm__("" : "+r"(ot), "+r"(it));
      #if PF == 2
              if (j + 48 + TW <= cols) {
      #pragma GCC unroll 4
                  for (int c = 0; c < TW; c += 16) {
      #pragma GCC unroll 16
                      for (int r = 0; r < RB + 6; r++) __builtin_prefetch(it + r * w + 48 + c, 0, 3);
      #pragma GCC unroll 16
                      for (int r = 0; r < RB; r++) __builtin_prefetch(ot + r * cols + 48 + c, 1, 3);
                  }
              }
      #endif
              tile7(ot, it, f, cols, pi + j * RB, po + j * RB);
          }
      }

      static __attribute__((noinline)) void band7_768(float *o, const float *im, const float *f, ptrdiff_t ahead) {
          band7(o, im, f, 768, ahead);
      }

      static __attribute__((noinline)) void band7_var(float *o, const float *im, const float *f, ptrdiff_t cols,
                                                      ptrdiff_t ahead) {
          band7(o, im, f, cols, ahead);
      }

      static void run_band(float *out, const float *image, const float *f, ptrdiff_t i, ptrdiff_t rows, ptrdiff_t cols) {
          const ptrdiff_t ahead = i + 2 * RB <= rows ? RB : 0;
          float *o = out + i * cols;
          const float *im = image + i * (cols + 6);
          if (cols == 768)
              band7_768(o, im, f, ahead);
          else
              band7_var(o, im, f, cols, ahead);
      }

      static void row_any(float *out, const float *image, const float *f, ptrdiff_t i, ptrdiff_t cols, ptrdiff_t size) {
          const ptrdiff_t w = cols + size - 1;
          ptrdiff_t j = 0;
          for (; j + 32 <= cols; j += 32) {
              __m256 a[4];
              for (int c = 0; c < 4; c++) a[c] = _mm256_setzero_ps();
              for (ptrdiff_t u = 0; u < size; u++)
                  for (ptrdiff_t v = 0; v < size; v++) {
                      const __m256 k = _mm256_set1_ps(f[u * size + v]);
                      const float *p = image + (i + u) * w + j + v;
                      for (int c = 0; c < 4; c++) a[c] = _mm256_fmadd_ps(_mm256_loadu_ps(p + 8 * c), k, a[c]);
                  }
              for (int c = 0; c < 4; c++) _mm256_storeu_ps(out + i * cols + j + 8 * c, a[c]);
          }
          for (; j < cols; j++) {
              float sum = 0;
              for (ptrdiff_t u = 0; u < size; u++)
                  for (ptrdiff_t v = 0; v < size; v++) sum += image[(i + u) * w + j + v] * f[u * size + v];
              out[i * cols + j] = sum;
          }
      }

      typedef struct {
          ptrdiff_t next, end;
          char pad[128 - 2 * sizeof(ptrdiff_t)];
      } Part;

      void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
          if (rows <= 0 || cols <= 0) return;
          const int big = (double)rows * cols * size * size > 100000.0;

          if (size != 7 || cols < TW || rows < RB) {
      #pragma omp parallel for schedule(static) if (big)
              for (int i = 0; i < rows; i++) row_any(out, image, filter, i, cols, size);
              return;
          }

          const ptrdiff_t bands = rows / RB;
          int parts = big ? omp_get_max_threads() : 1;
          if (parts > MAXPARTS) parts = MAXPARTS;
          Part part[MAXPARTS] __attribute__((aligned(64)));
          for (int p = 0; p < parts; p++) {
              part[p].next = bands * p / parts;
              part[p].end = bands * (p + 1) / parts;
          }

      #pragma omp parallel if (big)
          {
              const int t = omp_get_thread_num();
              // Own part first, then help with the others.
              for (int s = 0; s < parts; s++) {
                  Part *p = &part[(t + s) % parts];
                  const ptrdiff_t end = p->end;
                  for (;;) {
                      const ptrdiff_t b = __atomic_fetch_add(&p->next, 1, __ATOMIC_RELAXED);
                      if (b >= end) break;
                      run_band(out, image, filter, b * RB, rows, cols);
                      // The leftover rows overlap only the last band, which this thread just wrote.
                      if (b == bands - 1 && rows % RB) run_band(out, image, filter, rows - RB, rows, cols);
                  }
              }
          }
      }
      ```

      It takes 0.518 ms. Touching each argument once in that time is 9.18 GB/s; a plain copy of as much data reaches 55.7 GB/s here.

      The best time in ms at each value of each knob:
      - SHAPE: 26 -> 0.439, 34 -> 0.453, 43 -> 0.47, 52 -> 0.518, 62 -> 0.509, 81 -> 0.442
      - UNROLL: 0 -> 0.47, 1 -> 0.439
      - PF: 0 -> 0.547, 1 -> 0.453, 2 -> 0.47, 3 -> 0.439

      The compiler's remarks:
      line 172: loop vectorized using 32 byte vectors

      ## Tried so far

      ### one_prompt-1, from original
      I split the rows across threads and added a register-blocked AVX2/FMA kernel for size 7 that keeps a filter column in registers and reuses each image load for several output rows, with a general vectorized path for other shapes (not compiled or timed here).
      Outcome: 32 configurations, best 0.452 ms, 57.56x (51.80 to 63.96) against original: confirmed

      ### one_prompt-2, from one_prompt-1
      I switched to two-dimensional register tiles with 10 to 12 accumulators and a sliding window of filter taps to hide FMA latency, and added a constant-stride specialization, evenly spread prefetches and work stealing between threads (not compiled or timed here).
      Outcome: 48 configurations, best 0.518 ms, 1.15x (1.05 to 1.24) against one_prompt-1: confirmed


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size)`, and give one complete source file.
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
    I fully unrolled the register tiles, walk them in L1-sized column panels while prefetching the tile directly below, and claim work in multi-band chunks to cut the atomic operations (not compiled or timed here).

    ```c
    #include <immintrin.h>
    #include <stddef.h>
    #include <omp.h>

    // Register tile: 10 * rows + vectors per row.
    #ifndef SHAPE
    #define SHAPE 34
    #endif
    // Prefetch of the tile below: 0 = off, 1 = image, 2 = image and output.
    #ifndef PF
    #define PF 1
    #endif
    // Columns per panel (rounded up to whole tiles).
    #ifndef PANEL
    #define PANEL 192
    #endif
    // Rows per unit of work (rounded up to whole bands).
    #ifndef CHUNK
    #define CHUNK 12
    #endif

    #define RB (SHAPE / 10)
    #define CB (SHAPE % 10)
    #define TW (CB * 8)
    #define PW ((PANEL + TW - 1) / TW * TW)
    #define CHB ((CHUNK + RB - 1) / RB)
    #define LINES ((TW + 15) / 16)
    // Keep the live taps in registers if they fit; otherwise keep the image vectors.
    #define RING (RB * CB + (RB < 7 ? RB : 7) + 1 <= 16)
    #define MAXPARTS 64

    #define INLINE static inline __attribute__((always_inline))
    #define LOAD(d, p) __asm__ volatile("vmovups %1, %0" : "=x"(d) : "m"(*(const __m256_u *)(p)))
    #define BCAST(d, p) __asm__ volatile("vbroadcastss %1, %0" : "=x"(d) : "m"(*(p)))
    #define FMA(acc_, x_, k_)                                                         \
        do {                                                                          \
            __m256 a_ = (acc_);                                                       \
            __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(a_) : "x"(x_), "x"(k_)); \
            (acc_) = a_;                                                              \
        } while (0)

    INLINE void tile7(float *o, const float *im, const float *f, const ptrdiff_t cols,
                      const float *pi, const float *po) {
        const ptrdiff_t w = cols + 6;
        __m256 acc[RB][CB];
        (void)pi;
        (void)po;
    #pragma GCC unroll 16
        for (int r = 0; r < RB; r++) {
    #pragma GCC unroll 8
            for (int c = 0; c < CB; c++) acc[r][c] = _mm256_setzero_ps();
        }
    #pragma GCC unroll 7
        for (int v = 0; v < 7; v++) {
            const float *p = im + v;
    #if PF
            // Spread the prefetches over the seven filter columns.
    #pragma GCC unroll 16
            for (int n = 0; n < RB * LINES; n++) {
                if (n % 7 == v) __builtin_prefetch(pi + (n / LINES) * w + (n % LINES) * 16, 0, 3);
    #if PF == 2
                if ((n + 3) % 7 == v) __builtin_prefetch(po + (n / LINES) * cols + (n % LINES) * 16, 1, 3);
    #endif
            }
    #endif
    #if RING
            __m256 k[7];
    #pragma GCC unroll 16
            for (int r = 0; r < RB + 6; r++) {
                if (r < 7) {
                    __m256 t;
                    BCAST(t, f + r * 7 + v);
                    k[r] = t;
                }
    #pragma GCC unroll 8
                for (int c = 0; c < CB; c++) {
                    __m256 x;
                    LOAD(x, p + r * w + 8 * c);
    #pragma GCC unroll 16
                    for (int q = 0; q < RB; q++) {
                        if (r - q >= 0 && r - q < 7) FMA(acc[q][c], x, k[r - q]);
                    }
                }
            }
    #else
    #pragma GCC unroll 16
            for (int r = 0; r < RB + 6; r++) {
                __m256 x[CB];
    #pragma GCC unroll 8
                for (int c = 0; c < CB; c++) {
                    __m256 t;
                    LOAD(t, p + r * w + 8 * c);
                    x[c] = t;
                }
    #pragma GCC unroll 16
                for (int q = 0; q < RB; q++) {
                    if (r - q >= 0 && r - q < 7) {
                        __m256 k;
                        BCAST(k, f + (r - q) * 7 + v);
    #pragma GCC unroll 8
                        for (int c = 0; c < CB; c++) FMA(acc[q][c], x[c], k);
                    }
                }
            }
    #endif
        }
    #pragma GCC unroll 16
        for (int r = 0; r < RB; r++) {
    #pragma GCC unroll 8
            for (int c = 0; c < CB; c++) _mm256_storeu_ps(o + r * cols + 8 * c, acc[r][c]);
        }
    }

    // Output rows [i0, i1), a whole number of bands; needs cols >= TW.
    INLINE void chunk7(float *out, const float *image, const float *f, ptrdiff_t i0, ptrdiff_t i1,
                       ptrdiff_t rows, const ptrdiff_t cols) {
        const ptrdiff_t w = cols + 6;
        for (ptrdiff_t j0 = 0; j0 < cols; j0 += PW) {
            const ptrdiff_t j1 = j0 + PW < cols ? j0 + PW : cols;
            for (ptrdiff_t i = i0; i < i1; i += RB) {
                const ptrdiff_t ahead = i + 2 * RB <= rows ? RB : 0;
                float *o = out + i * cols;
                const float *im = image + i * w;
    #pragma GCC unroll 1
                for (ptrdiff_t jj = j0; jj < j1; jj += TW) {
                    const ptrdiff_t j = jj + TW <= cols ? jj : cols - TW;
                    float *ot = o + j;
                    const float *it = im + j;
                    const float *pi = it + (ahead + 6) * w + 6;
                    const float *po = ot + ahead * cols;
                    const float *ft = f;
                    // Keep every address in the form base + displacement.
                    __asm__ volatile("" : "+r"(ot), "+r"(it), "+r"(pi), "+r"(po), "+r"(ft));
                    tile7(ot, it, ft, cols, pi, po);
                }
            }
        }
    }

    static __attribute__((noinline)) void chunk7_768(float *out, const float *image, const float *f, ptrdiff_t i0,
                                                     ptrdiff_t i1, ptrdiff_t rows) {
        chunk7(out, image, f, i0, i1, rows, 768);
    }

    static __attribute__((noinline)) void chunk7_var(float *out, const float *image, const float *f, ptrdiff_t i0,
                                                     ptrdiff_t i1, ptrdiff_t rows, ptrdiff_t cols) {
        chunk7(out, image, f, i0, i1, rows, cols);
    }

    static void run_chunk(float *out, const float *image, const float *f, ptrdiff_t i0, ptrdiff_t i1, ptrdiff_t rows,
                          ptrdiff_t cols) {
        if (cols == 768)
            chunk7_768(out, image, f, i0, i1, rows);
        else
            chunk7_var(out, image, f, i0, i1, rows, cols);
    }

    static void row_any(float *out, const float *image, const float *f, ptrdiff_t i, ptrdiff_t cols, ptrdiff_t size) {
        const ptrdiff_t w = cols + size - 1;
        ptrdiff_t j = 0;
        for (; j + 32 <= cols; j += 32) {
            __m256 a[4];
            for (int c = 0; c < 4; c++) a[c] = _mm256_setzero_ps();
            for (ptrdiff_t u = 0; u < size; u++)
                for (ptrdiff_t v = 0; v < size; v++) {
                    const __m256 k = _mm256_set1_ps(f[u * size + v]);
                    const float *p = image + (i + u) * w + j + v;
                    for (int c = 0; c < 4; c++) a[c] = _mm256_fmadd_ps(_mm256_loadu_ps(p + 8 * c), k, a[c]);
                }
            for (int c = 0; c < 4; c++) _mm256_storeu_ps(out + i * cols + j + 8 * c, a[c]);
        }
        for (; j < cols; j++) {
            float sum = 0;
            for (ptrdiff_t u = 0; u < size; u++)
                for (ptrdiff_t v = 0; v < size; v++) sum += image[(i + u) * w + j + v] * f[u * size + v];
            out[i * cols + j] = sum;
        }
    }

    typedef struct {
        ptrdiff_t next, end;
        char pad[128 - 2 * sizeof(ptrdiff_t)];
    } Part;

    void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
        if (rows <= 0 || cols <= 0) return;
        const int big = (double)rows * cols * size * size > 100000.0;

        if (size != 7 || cols < TW || rows < RB) {
    #pragma omp parallel for schedule(static) if (big)
            for (int i = 0; i < rows; i++) row_any(out, image, filter, i, cols, size);
            return;
        }

        const ptrdiff_t bands = rows / RB;
        int parts = big ? omp_get_max_threads() : 1;
        if (parts > MAXPARTS) parts = MAXPARTS;
        Part part[MAXPARTS] __attribute__((aligned(64)));
        for (int p = 0; p < parts; p++) {
            part[p].next = bands * p / parts;
            part[p].end = bands * (p + 1) / parts;
        }

    #pragma omp parallel if (big)
        {
            const int t = omp_get_thread_num();
            // Own part first, then help with the others.
            for (int s = 0; s < parts; s++) {
                Part *p = &part[(t + s) % parts];
                const ptrdiff_t end = p->end;
                for (;;) {
                    // Single bands near the end, so that the threads finish together.
                    const ptrdiff_t left = end - __atomic_load_n(&p->next, __ATOMIC_RELAXED);
                    if (left <= 0) break;
                    const ptrdiff_t take = left >= 2 * CHB ? CHB : (left + 2) / 3;
                    const ptrdiff_t b0 = __atomic_fetch_add(&p->next, take, __ATOMIC_RELAXED);
                    if (b0 >= end) break;
                    const ptrdiff_t b1 = b0 + take < end ? b0 + take : end;
                    run_chunk(out, image, filter, b0 * RB, b1 * RB, rows, cols);
                    // The leftover rows overlap only the last band, which this thread just wrote.
                    if (b1 == bands && rows % RB) run_chunk(out, image, filter, rows - RB, rows, rows, cols);
                }
            }
        }
    }
    ```

    ```json
    {"knobs": {"SHAPE": [26, 34, 43, 81], "PF": [1, 2], "PANEL": [192, 384, 768], "CHUNK": [12, 48]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 427.43604491299993
