version: 1
ended: 1798208677.5111692
request:
  place:
    kernel: convolution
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

      It is timed with out[768 x 768], image[774 x 774], filter[7 x 7], rows=768, cols=768, size=7.
      The original takes 30 ms.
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

      It takes 30 ms. Touching each argument once in that time is 0.159 GB/s; a plain copy of as much data reaches 47.3 GB/s here.

      The compiler's remarks:
      line 7: loop vectorized using 32 byte vectors

      ## Task

      Make the change that you expect to gain most, whatever it takes.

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
    I replaced the loops with a multithreaded, register-tiled AVX2/FMA kernel that keeps filter-column taps in registers and reuses each image load across several output rows, with optional prefetching and a vectorized fallback for other sizes (not compiled or timed here).

    ```c
    #include <immintrin.h>
    #include <stddef.h>
    #include <omp.h>

    #ifndef SHAPE
    #define SHAPE 0
    #endif
    #ifndef UNROLL_V
    #define UNROLL_V 0
    #endif
    #ifndef PREFETCH
    #define PREFETCH 1
    #endif

    // TR output rows x TC vectors per tile, with TG filter taps held in registers.
    #if SHAPE == 0
    enum { TR = 8, TC = 1, TG = 7 };
    #elif SHAPE == 1
    enum { TR = 10, TC = 1, TG = 4 };
    #elif SHAPE == 2
    enum { TR = 11, TC = 1, TG = 4 };
    #elif SHAPE == 3
    enum { TR = 12, TC = 1, TG = 3 };
    #elif SHAPE == 4
    enum { TR = 5, TC = 2, TG = 4 };
    #elif SHAPE == 5
    enum { TR = 6, TC = 2, TG = 3 };
    #elif SHAPE == 6
    enum { TR = 4, TC = 2, TG = 7 };
    #else
    enum { TR = 4, TC = 3, TG = 3 };
    #endif

    #define FULL _Pragma("GCC unroll 32")

    static inline __attribute__((always_inline)) void
    tile7(float *out, const float *img, const float *filter, ptrdiff_t cols, ptrdiff_t stride) {
        __m256 acc[TR][TC];
        FULL
        for (int r = 0; r < TR; r++) {
            FULL
            for (int c = 0; c < TC; c++) acc[r][c] = _mm256_setzero_ps();
        }
    #if UNROLL_V
    #pragma GCC unroll 7
    #else
    #pragma GCC unroll 1
    #endif
        for (int v = 0; v < 7; v++) {
            FULL
            for (int u0 = 0; u0 < 7; u0 += TG) {
                const int n = 7 - u0 < TG ? 7 - u0 : TG;
                const float *p = img + u0 * stride + v;
                const float *fp = filter;
                // Opaque pointers stop the compiler from hoisting and spilling loads.
                __asm__ volatile("" : "+r"(p), "+r"(fp));
                __m256 f[TG];
                FULL
                for (int g = 0; g < TG; g++)
                    f[g] = g < n ? _mm256_set1_ps(fp[(u0 + g) * 7 + v]) : _mm256_setzero_ps();
                FULL
                for (int r = 0; r < TR + TG - 1; r++) {
                    if (r < TR + n - 1) {
                        FULL
                        for (int c = 0; c < TC; c++) {
                            __m256 x = _mm256_loadu_ps(p + 8 * c);
                            FULL
                            for (int g = TG - 1; g >= 0; g--) {
                                if (g < n && r - g >= 0 && r - g < TR) {
                                    __m256 a = acc[r - g][c];
                                    __m256 w = f[g];
                                    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(a) : "x"(x), "x"(w));
                                    acc[r - g][c] = a;
                                }
                            }
                        }
                        if (r < TR + n - 2) {
                            p += stride;
                            __asm__ volatile("" : "+r"(p));
                        }
                    }
                }
            }
        }
        FULL
        for (int r = 0; r < TR; r++) {
            FULL
            for (int c = 0; c < TC; c++) _mm256_storeu_ps(out + r * cols + 8 * c, acc[r][c]);
        }
    }

    // Needs hi - lo >= TR and cols >= 8 * TC; edge tiles overlap inside this thread's rows.
    static __attribute__((noinline)) void
    band7(float *out, const float *image, const float *filter, ptrdiff_t lo, ptrdiff_t hi, ptrdiff_t cols) {
        const ptrdiff_t stride = cols + 6;
        const ptrdiff_t lasti = hi - TR, lastj = cols - 8 * TC;
        for (ptrdiff_t i0 = lo; i0 < hi; i0 += TR) {
            const ptrdiff_t i = i0 < lasti ? i0 : lasti;
    #if PREFETCH
            const ptrdiff_t ni = i + TR < lasti ? i + TR : lasti;
    #endif
            for (ptrdiff_t j0 = 0; j0 < cols; j0 += 8 * TC) {
                const ptrdiff_t j = j0 < lastj ? j0 : lastj;
    #if PREFETCH
                FULL
                for (int k = 0; k < TR * TC * 8; k += 16) {
                    __builtin_prefetch(image + (ni + 6) * stride + j * TR + k, 0, 2);
    #if PREFETCH == 2
                    __builtin_prefetch(out + ni * cols + j * TR + k, 0, 2);
    #endif
                }
    #endif
                tile7(out + i * cols + j, image + i * stride + j, filter, cols, stride);
            }
        }
    }

    static void band_any(float *out, const float *image, const float *filter,
                         ptrdiff_t lo, ptrdiff_t hi, ptrdiff_t cols, ptrdiff_t size) {
        const ptrdiff_t stride = cols + size - 1;
        for (ptrdiff_t i = lo; i < hi; i++) {
            ptrdiff_t j = 0;
            for (; j + 64 <= cols; j += 64) {
                __m256 a[8];
                for (int c = 0; c < 8; c++) a[c] = _mm256_setzero_ps();
                for (ptrdiff_t u = 0; u < size; u++)
                    for (ptrdiff_t v = 0; v < size; v++) {
                        const __m256 w = _mm256_set1_ps(filter[u * size + v]);
                        const float *p = image + (i + u) * stride + j + v;
                        for (int c = 0; c < 8; c++)
                            a[c] = _mm256_fmadd_ps(_mm256_loadu_ps(p + 8 * c), w, a[c]);
                    }
                for (int c = 0; c < 8; c++) _mm256_storeu_ps(out + i * cols + j + 8 * c, a[c]);
            }
            for (; j + 8 <= cols; j += 8) {
                __m256 a = _mm256_setzero_ps();
                for (ptrdiff_t u = 0; u < size; u++)
                    for (ptrdiff_t v = 0; v < size; v++)
                        a = _mm256_fmadd_ps(_mm256_loadu_ps(image + (i + u) * stride + j + v),
                                            _mm256_set1_ps(filter[u * size + v]), a);
                _mm256_storeu_ps(out + i * cols + j, a);
            }
            for (; j < cols; j++) {
                float sum = 0;
                for (ptrdiff_t u = 0; u < size; u++)
                    for (ptrdiff_t v = 0; v < size; v++)
                        sum += image[(i + u) * stride + j + v] * filter[u * size + v];
                out[i * cols + j] = sum;
            }
        }
    }

    void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
        if (rows <= 0 || cols <= 0) return;
    #pragma omp parallel if ((double)rows * cols * size * size > 100000.0)
        {
            const ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
            const ptrdiff_t lo = rows * t / nt, hi = rows * (t + 1) / nt;
            if (size == 7 && hi - lo >= TR && cols >= 8 * TC)
                band7(out, image, filter, lo, hi, cols);
            else
                band_any(out, image, filter, lo, hi, cols, size);
        }
    }
    ```

    ```json
    {"knobs": {"SHAPE": [0, 1, 2, 3, 4, 5, 6, 7], "UNROLL_V": [0, 1], "PREFETCH": [0, 1, 2]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 277.5091187969997
