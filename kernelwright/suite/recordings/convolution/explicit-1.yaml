version: 1
ended: 1798209330.6230934
request:
  place:
    kernel: convolution
    stage: explicit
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
      The original takes 36 ms.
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

      It takes 36 ms. Touching each argument once in that time is 0.132 GB/s; a plain copy of as much data reaches 24.7 GB/s here.

      The compiler's remarks:
      line 7: loop vectorized using 32 byte vectors

      ## Task

      Order and tile the loops so that memory is read in sequence and reused from the caches.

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
    I split the rows between threads and sweep each strip left to right in AVX2/FMA register tiles, so each loaded image vector feeds several output rows and the strip is reused from cache, with optional sequential prefetch of the next strip and a vectorized general path for other sizes (not compiled or timed here).

    ```c
    #include <immintrin.h>
    #include <stddef.h>
    #include <omp.h>

    #ifndef TR
    #define TR 4 // output rows per tile
    #endif
    #ifndef TW
    #define TW 2 // 8-float vectors per tile row
    #endif
    #ifndef TAPS
    #define TAPS 7 // filter taps held in registers at once
    #endif
    #ifndef PREFETCH
    #define PREFETCH 1 // 0: none, 1: next image strip, 2: next image and output strips
    #endif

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

    // Needs hi - lo >= TR and cols >= 8 * TW. Edge tiles overlap only this thread's own rows.
    static void band7(float *out, const float *image, const float *filter, ptrdiff_t lo, ptrdiff_t hi, ptrdiff_t cols) {
        const ptrdiff_t stride = cols + 6;
        for (ptrdiff_t i0 = lo; i0 < hi; i0 += TR) {
            const ptrdiff_t i = i0 + TR <= hi ? i0 : hi - TR;
            for (ptrdiff_t j0 = 0; j0 < cols; j0 += 8 * TW) {
                const ptrdiff_t j = j0 + 8 * TW <= cols ? j0 : cols - 8 * TW;
    #if PREFETCH
                if (i + 2 * TR <= hi) {
                    UNROLL
                    for (int k = 0; k < TR * TW * 8; k += 16) {
                        __builtin_prefetch(image + (i + TR + 6) * stride + j * TR + k, 0, 2);
    #if PREFETCH == 2
                        __builtin_prefetch(out + (i + TR) * cols + j * TR + k, 1, 2);
    #endif
                    }
                }
    #endif
                tile7(out + i * cols + j, image + i * stride + j, filter, cols, stride);
            }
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

    void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
        if (rows <= 0 || cols <= 0) return;
        const ptrdiff_t stride = (ptrdiff_t)cols + size - 1;
    #pragma omp parallel if ((double)rows * cols * size * size > 200000.0)
        {
            const ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
            const ptrdiff_t lo = rows * t / nt, hi = rows * (t + 1) / nt;
            if (size == 7 && hi - lo >= TR && cols >= 8 * TW) {
                band7(out, image, filter, lo, hi, cols);
            } else {
                for (ptrdiff_t i = lo; i < hi; i++) row_any(out + i * cols, image + i * stride, filter, cols, size);
            }
        }
    }
    ```

    ```json
    {"knobs": {"TR": [4, 5, 6, 8, 10, 12], "TW": [1, 2, 3], "TAPS": [3, 4, 7], "PREFETCH": [0, 1, 2]}, "restrictions": ["TR * TW >= 8", "TR * TW + TAPS <= 15", "TR * TW + TAPS >= 12"]}
    ```
  model: command:relay
  seconds: 561.6189440160001
