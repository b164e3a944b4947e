version: 1
ended: 1798208077.3685317
request:
  place:
    kernel: convolution
    stage: one_prompt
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

      It is timed with out[768 x 768], image[774 x 774], filter[7 x 7], rows=768, cols=768, size=7.
      The original takes 41.3 ms.
      This is the original:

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

      It takes 41.3 ms. Touching each argument once in that time is 0.115 GB/s; a plain copy of as much data reaches 55.7 GB/s here.

      The compiler's remarks:
      line 7: loop vectorized using 32 byte vectors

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
  parent: original
reply:
  text: |
    I split the rows across threads and added a register-blocked AVX2/FMA kernel for size 7 that keeps a filter column in registers and reuses each image load for several output rows, with a general vectorized path for other shapes (not compiled or timed here).

    ```c
    #include <immintrin.h>
    #include <stddef.h>
    #include <omp.h>

    // Output rows per register tile.
    #ifndef RB
    #define RB 8
    #endif
    // Filter taps of one column held in registers at a time.
    #ifndef TAPS
    #define TAPS 7
    #endif
    // Unroll the loop over filter columns.
    #ifndef UNROLL
    #define UNROLL 0
    #endif
    // Prefetch distance in floats (0 = off).
    #ifndef PF
    #define PF 0
    #endif

    static inline __attribute__((always_inline)) void tile7(float *o, const float *im, const float *f,
                                                            ptrdiff_t cols, ptrdiff_t w) {
        __m256 acc[RB];
    #pragma GCC unroll 16
        for (int r = 0; r < RB; r++) acc[r] = _mm256_setzero_ps();
        __asm__ volatile("" : "+r"(f)); // keep the broadcasts from being hoisted and spilled
    #if UNROLL
    #pragma GCC unroll 7
    #else
    #pragma GCC unroll 1
    #endif
        for (int v = 0; v < 7; v++) {
    #pragma GCC unroll 7
            for (int g = 0; g < 7; g += TAPS) {
                __m256 k[TAPS];
    #pragma GCC unroll 7
                for (int u = 0; u < TAPS; u++)
                    k[u] = g + u < 7 ? _mm256_set1_ps(f[(g + u) * 7 + v]) : _mm256_setzero_ps();
                const float *p = im + g * w + v;
    #pragma GCC unroll 24
                for (int r = 0; r < RB + TAPS - 1; r++) {
                    if (g + r < RB + 6) {
                        __asm__ volatile("" : "+r"(p));
                        __m256 x = _mm256_loadu_ps(p);
                        p += w;
    #pragma GCC unroll 7
                        for (int u = 0; u < TAPS; u++) {
                            if (g + u < 7 && r - u >= 0 && r - u < RB) {
                                __m256 a = acc[r - u];
                                __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(a) : "x"(x), "x"(k[u]));
                                acc[r - u] = a;
                            }
                        }
                    }
                }
            }
        }
    #pragma GCC unroll 16
        for (int r = 0; r < RB; r++) {
            __asm__ volatile("" : "+r"(o));
            _mm256_storeu_ps(o, acc[r]);
            o += cols;
        }
    }

    // Needs i1 - i0 >= RB and cols >= 8. Edge tiles overlap only this thread's own outputs.
    static void band7(float *out, const float *image, const float *f, ptrdiff_t i0, ptrdiff_t i1, ptrdiff_t cols) {
        const ptrdiff_t w = cols + 6;
        for (ptrdiff_t ii = i0; ii < i1; ii += RB) {
            const ptrdiff_t i = ii + RB <= i1 ? ii : i1 - RB;
            float *o = out + i * cols;
            const float *im = image + i * w;
            for (ptrdiff_t jj = 0; jj < cols; jj += 8) {
                const ptrdiff_t j = jj + 8 <= cols ? jj : cols - 8;
    #if PF
                if (j + PF < cols) {
                    if (jj & 8) {
                        const float *p = o + j + PF;
    #pragma GCC unroll 16
                        for (int r = 0; r < RB; r++) {
                            __asm__ volatile("" : "+r"(p));
                            __builtin_prefetch(p, 1, 3);
                            p += cols;
                        }
                    } else {
                        const float *p = im + j + PF;
    #pragma GCC unroll 24
                        for (int r = 0; r < RB + 6; r++) {
                            __asm__ volatile("" : "+r"(p));
                            __builtin_prefetch(p, 0, 3);
                            p += w;
                        }
                    }
                }
    #endif
                tile7(o + j, im + j, f, cols, w);
            }
        }
    }

    static void band_any(float *out, const float *image, const float *f, ptrdiff_t i0, ptrdiff_t i1,
                         ptrdiff_t cols, ptrdiff_t size) {
        const ptrdiff_t w = cols + size - 1;
        for (ptrdiff_t i = i0; i < i1; i++) {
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
    }

    void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
        if (rows <= 0 || cols <= 0) return;
    #pragma omp parallel if ((double)rows * cols * size * size > 100000.0)
        {
            const ptrdiff_t t = omp_get_thread_num(), n = omp_get_num_threads();
            const ptrdiff_t i0 = rows * t / n, i1 = rows * (t + 1) / n;
            if (size == 7 && cols >= 8 && i1 - i0 >= RB)
                band7(out, image, filter, i0, i1, cols);
            else
                band_any(out, image, filter, i0, i1, cols, size);
        }
    }
    ```

    ```json
    {"knobs": {"RB": [6, 7, 8, 10, 11, 12], "TAPS": [3, 4, 7], "UNROLL": [0, 1], "PF": [0, 48]}, "restrictions": ["RB + TAPS <= 15", "RB + TAPS >= 13"]}
    ```
  model: command:relay
  seconds: 90.27867296900013
