version: 1
ended: 1798210259.4525845
request:
  place:
    kernel: convolution
    stage: explicit
    round: 4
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
      The original takes 36 ms.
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

      This is explicit-3, the version to improve:

      ```c
      #include <immintrin.h>
      #include <stddef.h>
      #include <omp.h>

      #ifndef TR
      #define TR 6 // output rows per tile
      #endif
      #ifndef TW
      #define TW 2 // 8-float vectors per tile row
      #endif
      #ifndef TAPS
      #define TAPS 3 // filter taps held in registers at once
      #endif
      #ifndef PREFETCH
      #define PREFETCH 0 // 0: none, 1: next image strip
      #endif
      #ifndef STEAL
      #define STEAL 2 // 0: static split, n: strips claimed at a time, with stealing
      #endif
      #ifndef SERIAL_WORK
      #define SERIAL_WORK 300000 // multiply-adds below which one thread does everything
      #endif

      #define MAX_QUEUES 64
      #define INLINE static inline __attribute__((always_inline))
      #define UNROLL _Pragma("GCC unroll 32")

      // Keeps operands in registers and the FMAs in the order written.
      INLINE __m256 fma_reg(__m256 x, __m256 f, __m256 acc) {
          __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(acc) : "x"(x), "x"(f));
          return acc;
      }

      INLINE void tile7(float *out, const float *img, const float *filter, ptrdiff_t cols, ptrdiff_t stride) {
          __m256 acc[TR][TW];
          UNROLL
          for (int r = 0; r < TR; r++) {
              UNROLL
              for (int w = 0; w < TW; w++) acc[r][w] = _mm256_setzero_ps();
          }

          _Pragma("GCC unroll 1")
          for (int v = 0; v < 7; v++) {
              UNROLL
              for (int g = 0; g < 7; g += TAPS) {
                  const int n = 7 - g < TAPS ? 7 - g : TAPS;
                  const float *p = img + g * stride + v;
                  __m256 f[TAPS];
                  UNROLL
                  for (int u = 0; u < TAPS; u++)
                      f[u] = u < n ? _mm256_set1_ps(filter[(g + u) * 7 + v]) : _mm256_setzero_ps();
                  UNROLL
                  for (int r = 0; r < TR + TAPS - 1; r++) {
                      if (r < TR + n - 1) {
                          // One running pointer instead of a spilled pointer per row.
                          __asm__ volatile("" : "+r"(p));
                          UNROLL
                          for (int w = 0; w < TW; w++) {
                              const __m256 x = _mm256_loadu_ps(p + 8 * w);
                              UNROLL
                              for (int u = TAPS - 1; u >= 0; u--) {
                                  if (u < n && r - u >= 0 && r - u < TR)
                                      acc[r - u][w] = fma_reg(x, f[u], acc[r - u][w]);
                              }
                          }
                          if (r < TR + n - 2) p += stride;
                      }
                  }
              }
          }

          UNROLL
          for (int r = 0; r < TR; r++) {
              UNROLL
              for (int w = 0; w < TW; w++) _mm256_storeu_ps(out + r * cols + 8 * w, acc[r][w]);
          }
      }

      // TR whole rows; needs cols >= 8 * TW. `more` says that a full strip follows this one.
      static __attribute__((noinline)) void strip7(float *out, const float *img, const float *filter, ptrdiff_t cols,
                                                   int more) {
          const ptrdiff_t stride = cols + 6;
          (void)more;
          for (ptrdiff_t j0 = 0; j0 < cols; j0 += 8 * TW) {
              const ptrdiff_t j = j0 + 8 * TW <= cols ? j0 : cols - 8 * TW;
      #if PREFETCH
              if (more) {
                  UNROLL
                  for (int k = 0; k < TR * TW * 8; k += 16)
                      __builtin_prefetch(img + (TR + 6) * stride + j * TR + k, 0, 2);
              }
      #endif
              tile7(out + j, img + j, filter, cols, stride);
          }
      }

      static void row_any(float *out, const float *img, const float *filter, ptrdiff_t cols, ptrdiff_t size) {
          const ptrdiff_t stride = cols + size - 1;
          ptrdiff_t j = 0;
          for (; j + 64 <= cols; j += 64) {
              __m256 acc[8];
              UNROLL
              for (int w = 0; w < 8; w++) acc[w] = _mm256_setzero_ps();
              for (ptrdiff_t u = 0; u < size; u++)
                  for (ptrdiff_t v = 0; v < size; v++) {
                      const __m256 f = _mm256_set1_ps(filter[u * size + v]);
                      const float *p = img + u * stride + j + v;
                      UNROLL
                      for (int w = 0; w < 8; w++) acc[w] = _mm256_fmadd_ps(_mm256_loadu_ps(p + 8 * w), f, acc[w]);
                  }
              UNROLL
              for (int w = 0; w < 8; w++) _mm256_storeu_ps(out + j + 8 * w, acc[w]);
          }
          for (; j + 8 <= cols; j += 8) {
              __m256 acc = _mm256_setzero_ps();
              for (ptrdiff_t u = 0; u < size; u++)
                  for (ptrdiff_t v = 0; v < size; v++)
                      acc = _mm256_fmadd_ps(_mm256_loadu_ps(img + u * stride + j + v),
                                            _mm256_set1_ps(filter[u * size + v]), acc);
              _mm256_storeu_ps(out + j, acc);
          }
          for (; j < cols; j++) {
              float sum = 0;
              for (ptrdiff_t u = 0; u < size; u++)
                  for (ptrdiff_t v = 0; v < size; v++) sum += img[u * stride + j + v] * filter[u * size + v];
              out[j] = sum;
          }
      }

      // Computes strips [first, last) and writes no row outside them.
      static void run_strips(float *out, const float *image, const float *filter, ptrdiff_t rows, ptrdiff_t cols,
                             ptrdiff_t size, ptrdiff_t first, ptrdiff_t last) {
          const ptrdiff_t stride = cols + size - 1;
          const ptrdiff_t hi = last * TR < rows ? last * TR : rows;
          ptrdiff_t i = first * TR;
          if (size == 7 && cols >= 8 * TW)
              for (; i + TR <= hi; i += TR) strip7(out + i * cols, image + i * stride, filter, cols, i + 2 * TR <= rows);
          for (; i < hi; i++) row_any(out + i * cols, image + i * stride, filter, cols, size);
      }

      // One cache line per queue, so that claims stay local until stealing starts.
      typedef struct {
          ptrdiff_t next, end;
      } __attribute__((aligned(64))) queue;

      void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
          if (rows <= 0 || cols <= 0) return;
          const ptrdiff_t strips = ((ptrdiff_t)rows + TR - 1) / TR;
          const int threads = omp_get_max_threads();
          if (threads < 2 || strips < 2 || (double)rows * cols * size * size < (double)SERIAL_WORK) {
              run_strips(out, image, filter, rows, cols, size, 0, strips);
              return;
          }

      #if STEAL
          queue queues[MAX_QUEUES];
          const int nq = threads < MAX_QUEUES ? threads : MAX_QUEUES;
          // Narrow images claim more strips at a time to amortize the atomic.
          const ptrdiff_t step = (ptrdiff_t)STEAL * (cols < 512 ? 512 / cols : 1);
          for (int k = 0; k < nq; k++) {
              queues[k].next = strips * k / nq;
              queues[k].end = strips * (k + 1) / nq;
          }
      #pragma omp parallel
          {
              const int t = omp_get_thread_num();
              for (int k = 0; k < nq; k++) {
                  queue *q = &queues[(t + k) % nq];
                  const ptrdiff_t end = q->end;
                  while (__atomic_load_n(&q->next, __ATOMIC_RELAXED) < end) {
                      const ptrdiff_t s = __atomic_fetch_add(&q->next, step, __ATOMIC_RELAXED);
                      if (s >= end) break;
                      run_strips(out, image, filter, rows, cols, size, s, s + step < end ? s + step : end);
                  }
              }
          }
      #else
      #pragma omp parallel
          {
              const ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
              run_strips(out, image, filter, rows, cols, size, strips * t / nt, strips * (t + 1) / nt);
          }
      #endif
      }
      ```

      It takes 0.407 ms. Touching each argument once in that time is 11.7 GB/s; a plain copy of as much data reaches 24.7 GB/s here.

      The best time in ms at each value of each knob:
      - TR: 4 -> 0.473, 5 -> 0.41, 6 -> 0.407
      - TW: 2 -> 0.407, 3 -> 0.473
      - TAPS: 3 -> 0.407, 4 -> 0.41
      - PREFETCH: 0 -> 0.407, 1 -> 0.427
      - STEAL: 0 -> 0.49, 1 -> 0.41, 2 -> 0.407

      The compiler's remarks:
      line 125: loop vectorized using 32 byte vectors

      ## Tried so far

      ### explicit-1, from original
      I split the rows between threads and sweep each strip left to right in AVX2/FMA register tiles, so each loaded image vector feeds several output rows and the strip is reused from cache, with optional sequential prefetch of the next strip and a vectorized general path for other sizes (not compiled or timed here).
      Outcome: 33 configurations, best 0.53 ms, 53.99x (48.61 to 59.96) against original: confirmed

      ### explicit-2, from explicit-1
      I kept 10 to 12 independent vector accumulators per tile and added optional full unrolling of the filter columns, guided scheduling of whole strips with no recomputed rows, and a per-row prefetch (not compiled or timed here, and the gain will be small if the two threads share one core, since 0.515 ms is then close to the FMA limit).
      Outcome: 32 configurations, best 0.516 ms, 1.02x (0.96 to 1.09) against explicit-1: no confirmed gain

      ### explicit-3, from explicit-1
      I gave each thread its own contiguous range of whole strips with optional lock-free stealing once it finishes, in one parallel region whose join is the only barrier, and small inputs bypass OpenMP entirely (not compiled or timed here, and any gain will be small if the two threads share one core, since 0.515 ms is then about the FMA limit).
      Outcome: 24 configurations, best 0.407 ms, 1.07x (1.02 to 1.12) against explicit-1: confirmed


      ## Task

      Remove whatever the measurements show still limits the kernel, and widen knobs whose best value lies at an end.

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
  parent: explicit-3
reply:
  text: |
    I added taller tiles that need up to half as many unaligned loads per FMA, ordered the input rows so that the FMAs cycle through all accumulators without back-to-back dependencies, gave the timed width constant addressing, and made work claims shrink near the end of each queue (not compiled or timed here).

    ```c
    #include <immintrin.h>
    #include <stddef.h>
    #include <omp.h>

    #ifndef TR
    #define TR 11 // output rows per tile (2 to 12)
    #endif
    #ifndef TW
    #define TW 1 // 8-float vectors per tile row (1 or 2)
    #endif
    #ifndef TAPS
    #define TAPS 4 // filter taps applied to each loaded vector (1 to 7)
    #endif
    #ifndef PREFETCH
    #define PREFETCH 0 // 0: none, 1: ahead in the current rows, 2: next strip, spread out
    #endif
    #ifndef STEAL
    #define STEAL 4 // strips claimed at a time while plenty remain
    #endif
    #ifndef SERIAL_WORK
    #define SERIAL_WORK 300000 // multiply-adds below which one thread does everything
    #endif

    #define FAST_COLS 768 // width that gets compile-time strides
    #define MAX_QUEUES 64
    #define INLINE static inline __attribute__((always_inline))
    #define NOINLINE static __attribute__((noinline))
    #define UNROLL _Pragma("GCC unroll 32")

    // These keep operands in registers and the instructions in the order written.
    INLINE __m256 fma_reg(__m256 x, __m256 f, __m256 acc) {
        __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(acc) : "x"(x), "x"(f));
        return acc;
    }

    INLINE __m256 fma_mem(__m256 x, const __m256 *f, __m256 acc) {
        __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(acc) : "x"(x), "m"(*f));
        return acc;
    }

    INLINE __m256 load_once(const float *p) {
        __m256 x;
        __asm__ volatile("vmovups %1, %0" : "=x"(x) : "m"(*(const __m256_u *)p));
        return x;
    }

    // R rows by W vectors. tab[v * 7 + u] holds the broadcast of filter[u][v].
    INLINE void tile7(float *out, const float *img, const __m256 *tab, const ptrdiff_t cols, const float *next_in,
                      const float *next_out, const int R, const int W, const int T, const int fixed) {
        const ptrdiff_t stride = cols + 6;
        const int nreg = 15 - R * W; // registers left for taps
        __m256 acc[12][2];
        (void)next_in;
        (void)next_out;
        UNROLL
        for (int r = 0; r < R; r++) {
            UNROLL
            for (int w = 0; w < W; w++) acc[r][w] = _mm256_setzero_ps();
        }

        _Pragma("GCC unroll 1")
        for (ptrdiff_t v = 0; v < 7; v++) {
    #if PREFETCH == 2
            __builtin_prefetch(next_in + v * (R * W * 8 / 7), 0, 2);
            __builtin_prefetch(next_out + v * (R * W * 8 / 7), 0, 2);
    #endif
            const float *base = img + v;
            const __m256 *taps = tab + v * 7;
            __asm__ volatile("" : "+r"(base), "+r"(taps));
            UNROLL
            for (int g = 0; g < 7; g += T) {
                const int n = 7 - g < T ? 7 - g : T;
                __m256 f[7];
                UNROLL
                for (int u = 0; u < T; u++)
                    f[u] = (u < n && u < nreg) ? load_once((const float *)(taps + g + u)) : _mm256_setzero_ps();
                // Rows ph, ph + n, ph + 2n, ... together touch each accumulator exactly once.
                UNROLL
                for (int ph = 0; ph < T; ph++) {
                    if (ph < n) {
                        const float *p = base + (g + ph) * stride;
                        UNROLL
                        for (int k = 0; k < R; k++) {
                            const int r = ph + k * n;
                            if (r < R + n - 1) {
                                if (!fixed) __asm__ volatile("" : "+r"(p));
                                UNROLL
                                for (int w = 0; w < W; w++) {
                                    const __m256 x = load_once(p + 8 * w);
                                    UNROLL
                                    for (int u = T - 1; u >= 0; u--) {
                                        if (u < n && r - u >= 0 && r - u < R) {
                                            if (u < nreg)
                                                acc[r - u][w] = fma_reg(x, f[u], acc[r - u][w]);
                                            else
                                                acc[r - u][w] = fma_mem(x, taps + g + u, acc[r - u][w]);
                                        }
                                    }
                                }
                                if (r + n < R + n - 1) p += n * stride;
                            }
                        }
                    }
                }
            }
        }

        __asm__ volatile("" : "+r"(out));
        UNROLL
        for (int r = 0; r < R; r++) {
            UNROLL
            for (int w = 0; w < W; w++) _mm256_storeu_ps(out + r * cols + 8 * w, acc[r][w]);
        }
    }

    // R whole rows; needs cols >= 8 * W. `more` says that a full strip follows this one.
    INLINE void strip7(float *out, const float *img, const __m256 *tab, const ptrdiff_t cols, int more, const int R,
                       const int W, const int T, const int fixed) {
        const ptrdiff_t stride = cols + 6;
        const float *next_in = more ? img + (R + 6) * stride : img;
        const float *next_out = more ? out + R * cols : out;
        _Pragma("GCC unroll 1")
        for (ptrdiff_t j0 = 0; j0 < cols; j0 += 8 * W) {
            const ptrdiff_t j = j0 + 8 * W <= cols ? j0 : cols - 8 * W;
    #if PREFETCH == 1
            if (j + 48 < cols) {
                if ((j & 15) == 0) {
                    const float *q = img + j + 48;
                    __asm__ volatile("" : "+r"(q));
                    UNROLL
                    for (int r = 0; r < R + 6; r++) __builtin_prefetch(q + r * stride, 0, 3);
                }
                if (W > 1 || (j & 15) != 0) {
                    const float *q = out + j + 32;
                    __asm__ volatile("" : "+r"(q));
                    UNROLL
                    for (int r = 0; r < R; r++) __builtin_prefetch(q + r * cols, 1, 3);
                }
            }
    #endif
            tile7(out + j, img + j, tab, cols, next_in + j * R, next_out + j * R, R, W, T, fixed);
        }
    }

    NOINLINE void strip_fixed(float *out, const float *img, const __m256 *tab, int more) {
        strip7(out, img, tab, FAST_COLS, more, TR, TW, TAPS, 1);
    }

    NOINLINE void strip_any(float *out, const float *img, const __m256 *tab, ptrdiff_t cols, int more) {
        strip7(out, img, tab, cols, more, TR, TW, TAPS, 0);
    }

    NOINLINE void strip_four(float *out, const float *img, const __m256 *tab, ptrdiff_t cols) {
        strip7(out, img, tab, cols, 0, 4, 2, 7, 0);
    }

    static void row_any(float *out, const float *img, const float *filter, ptrdiff_t cols, ptrdiff_t size) {
        const ptrdiff_t stride = cols + size - 1;
        ptrdiff_t j = 0;
        for (; j + 64 <= cols; j += 64) {
            __m256 acc[8];
            UNROLL
            for (int w = 0; w < 8; w++) acc[w] = _mm256_setzero_ps();
            for (ptrdiff_t u = 0; u < size; u++)
                for (ptrdiff_t v = 0; v < size; v++) {
                    const __m256 f = _mm256_set1_ps(filter[u * size + v]);
                    const float *p = img + u * stride + j + v;
                    UNROLL
                    for (int w = 0; w < 8; w++) acc[w] = _mm256_fmadd_ps(_mm256_loadu_ps(p + 8 * w), f, acc[w]);
                }
            UNROLL
            for (int w = 0; w < 8; w++) _mm256_storeu_ps(out + j + 8 * w, acc[w]);
        }
        for (; j + 8 <= cols; j += 8) {
            __m256 acc = _mm256_setzero_ps();
            for (ptrdiff_t u = 0; u < size; u++)
                for (ptrdiff_t v = 0; v < size; v++)
                    acc = _mm256_fmadd_ps(_mm256_loadu_ps(img + u * stride + j + v),
                                          _mm256_set1_ps(filter[u * size + v]), acc);
            _mm256_storeu_ps(out + j, acc);
        }
        for (; j < cols; j++) {
            float sum = 0;
            for (ptrdiff_t u = 0; u < size; u++)
                for (ptrdiff_t v = 0; v < size; v++) sum += img[u * stride + j + v] * filter[u * size + v];
            out[j] = sum;
        }
    }

    static void make_table(__m256 *tab, const float *filter, int size) {
        if (size != 7) return;
        for (int v = 0; v < 7; v++)
            for (int u = 0; u < 7; u++) tab[v * 7 + u] = _mm256_set1_ps(filter[u * 7 + v]);
    }

    // Computes strips [first, last) and writes no row outside them.
    static void run_strips(float *out, const float *image, const float *filter, const __m256 *tab, ptrdiff_t rows,
                           ptrdiff_t cols, ptrdiff_t size, ptrdiff_t first, ptrdiff_t last) {
        const ptrdiff_t stride = cols + size - 1;
        const ptrdiff_t hi = last * TR < rows ? last * TR : rows;
        ptrdiff_t i = first * TR;
        if (size == 7 && cols >= 16) {
            for (; i + TR <= hi; i += TR) {
                const int more = i + 2 * TR <= rows;
                if (cols == FAST_COLS)
                    strip_fixed(out + i * cols, image + i * stride, tab, more);
                else
                    strip_any(out + i * cols, image + i * stride, tab, cols, more);
            }
            for (; i + 4 <= hi; i += 4) strip_four(out + i * cols, image + i * stride, tab, cols);
        }
        for (; i < hi; i++) row_any(out + i * cols, image + i * stride, filter, cols, size);
    }

    // One cache line per queue, so that claims stay local until stealing starts.
    typedef struct {
        ptrdiff_t next, end;
    } __attribute__((aligned(64))) queue;

    void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
        if (rows <= 0 || cols <= 0) return;
        const ptrdiff_t strips = ((ptrdiff_t)rows + TR - 1) / TR;
        const int threads = omp_get_max_threads();
        if (threads < 2 || strips < 2 || (double)rows * cols * size * size < (double)SERIAL_WORK) {
            __m256 tab[49];
            make_table(tab, filter, size);
            run_strips(out, image, filter, tab, rows, cols, size, 0, strips);
            return;
        }

        queue queues[MAX_QUEUES];
        const int nq = threads < MAX_QUEUES ? threads : MAX_QUEUES;
        // Narrow images claim more strips at a time to amortize the atomic.
        const ptrdiff_t fine = cols < 512 ? 512 / cols : 1;
        const ptrdiff_t coarse = fine * STEAL;
        for (int k = 0; k < nq; k++) {
            queues[k].next = strips * k / nq;
            queues[k].end = strips * (k + 1) / nq;
        }
    #pragma omp parallel
        {
            __m256 tab[49];
            make_table(tab, filter, size);
            const int t = omp_get_thread_num();
            for (int k = 0; k < nq; k++) {
                queue *q = &queues[(t + k) % nq];
                const ptrdiff_t end = q->end;
                for (;;) {
                    const ptrdiff_t left = end - __atomic_load_n(&q->next, __ATOMIC_RELAXED);
                    if (left <= 0) break;
                    const ptrdiff_t step = left >= 3 * coarse ? coarse : fine;
                    const ptrdiff_t s = __atomic_fetch_add(&q->next, step, __ATOMIC_RELAXED);
                    if (s >= end) break;
                    run_strips(out, image, filter, tab, rows, cols, size, s, s + step < end ? s + step : end);
                }
            }
        }
    }
    ```

    ```json
    {"knobs": {"TR": [4, 5, 6, 8, 9, 10, 11], "TW": [1, 2], "TAPS": [3, 4, 7], "PREFETCH": [0, 1, 2], "STEAL": [1, 4]}, "restrictions": ["TR * TW >= 8", "TR * TW <= 12", "TR * TW + TAPS >= 14", "TR * TW + TAPS <= 16", "TR * TW + TAPS != 14 or TAPS == 4"]}
    ```
  model: command:relay
  seconds: 257.3557222769996
