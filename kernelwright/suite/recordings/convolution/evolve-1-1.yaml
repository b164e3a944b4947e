version: 1
ended: 1798208674.5378866
request:
  place:
    kernel: convolution
    stage: evolve
    round: 1
    slot: 1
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

      Others are trying the most obvious change. Take another way: another algorithm, data layout or division of work.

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
    I split the 2-D filter into short vertical 1-D filters whose taps stay in registers while each image vector is loaded once and scattered into a tall, one-vector-wide column of accumulators, with the next band of rows optionally prefetched as a linear stream (not compiled or timed here).

    ```c
    #include <immintrin.h>
    #include <stddef.h>
    #include <omp.h>

    #ifndef HEIGHT
    #define HEIGHT 11
    #endif
    #ifndef TAPS
    #define TAPS 4
    #endif
    #ifndef PREFETCH
    #define PREFETCH 1
    #endif
    #ifndef UNROLL_V
    #define UNROLL_V 0
    #endif

    #define INLINE static inline __attribute__((always_inline))

    // One 8 x HEIGHT output tile of the 7 x 7 filter.
    INLINE void tile7(float *out, const float *img, const float *filter, ptrdiff_t cols) {
        const ptrdiff_t w = cols + 6;
        __m256 acc[HEIGHT];
    #pragma GCC unroll 32
        for (int r = 0; r < HEIGHT; r++) acc[r] = _mm256_setzero_ps();

    #if UNROLL_V
    #pragma GCC unroll 7
    #else
    #pragma GCC unroll 1
    #endif
        for (int v = 0; v < 7; v++) {
    #pragma GCC unroll 7
            for (int u = 0; u < 7; u += TAPS) {
                const float *p = img + u * w + v;
                const float *q = filter + u * 7 + v;
                // Opaque pointers keep the compiler from caching and spilling loads.
                __asm__ volatile("" : "+r"(p), "+r"(q));
                __m256 f[TAPS];
    #pragma GCC unroll 7
                for (int t = 0; t < TAPS; t++)
                    f[t] = u + t < 7 ? _mm256_broadcast_ss(q + t * 7) : _mm256_setzero_ps();
    #pragma GCC unroll 32
                for (int y = 0; y < HEIGHT + TAPS - 1; y++) {
                    if (u + y < HEIGHT + 6) {
                        __m256 x = _mm256_loadu_ps(p + y * w);
    #pragma GCC unroll 7
                        for (int t = 0; t < TAPS; t++) {
                            const int r = y - t;
                            if (u + t < 7 && r >= 0 && r < HEIGHT) {
                                __m256 a = acc[r];
                                __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(a) : "x"(x), "x"(f[t]));
                                acc[r] = a;
                            }
                        }
                    }
                }
            }
        }
    #pragma GCC unroll 32
        for (int r = 0; r < HEIGHT; r++) _mm256_storeu_ps(out + r * cols, acc[r]);
    }

    // Needs hi - lo >= HEIGHT and cols >= 8. Edge tiles overlap only this thread's own rows.
    INLINE void bands7(float *out, const float *image, const float *filter, ptrdiff_t lo, ptrdiff_t hi,
                       ptrdiff_t cols) {
        const ptrdiff_t w = cols + 6;
        for (ptrdiff_t i0 = lo; i0 < hi; i0 += HEIGHT) {
            const ptrdiff_t i = i0 + HEIGHT <= hi ? i0 : hi - HEIGHT;
    #if PREFETCH
            const ptrdiff_t next = i + 2 * HEIGHT <= hi ? i + HEIGHT : hi - HEIGHT;
    #endif
            for (ptrdiff_t j0 = 0; j0 < cols; j0 += 8) {
                const ptrdiff_t j = j0 + 8 <= cols ? j0 : cols - 8;
    #if PREFETCH
    #pragma GCC unroll 16
                for (int k = 0; k < HEIGHT * 8; k += 16) {
                    __builtin_prefetch(image + (next + 6) * w + j * HEIGHT + k, 0, 2);
    #if PREFETCH > 1
                    __builtin_prefetch(out + next * cols + j * HEIGHT + k, 0, 2);
    #endif
                }
    #endif
                tile7(out + i * cols + j, image + i * w + j, filter, cols);
            }
        }
    }

    static void general(float *out, const float *image, const float *filter, ptrdiff_t lo, ptrdiff_t hi,
                        ptrdiff_t cols, ptrdiff_t size) {
        const ptrdiff_t w = cols + size - 1;
        for (ptrdiff_t i = lo; i < hi; i++) {
            ptrdiff_t j = 0;
            for (; j + 8 <= cols; j += 8) {
                __m256 s = _mm256_setzero_ps();
                for (ptrdiff_t u = 0; u < size; u++)
                    for (ptrdiff_t v = 0; v < size; v++)
                        s = _mm256_fmadd_ps(_mm256_loadu_ps(image + (i + u) * w + j + v),
                                            _mm256_set1_ps(filter[u * size + v]), s);
                _mm256_storeu_ps(out + i * cols + j, s);
            }
            for (; j < cols; j++) {
                float s = 0;
                for (ptrdiff_t u = 0; u < size; u++)
                    for (ptrdiff_t v = 0; v < size; v++) s += image[(i + u) * w + j + v] * filter[u * size + v];
                out[i * cols + j] = s;
            }
        }
    }

    void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
    #pragma omp parallel if ((long long)rows * cols >= 4096)
        {
            const ptrdiff_t n = omp_get_num_threads(), id = omp_get_thread_num();
            const ptrdiff_t lo = rows * id / n, hi = rows * (id + 1) / n;
            if (size != 7 || cols < 8 || hi - lo < HEIGHT)
                general(out, image, filter, lo, hi, cols, size);
            else if (cols == 768)
                bands7(out, image, filter, lo, hi, 768); // constant stride: offsets become displacements
            else
                bands7(out, image, filter, lo, hi, cols);
        }
    }
    ```

    ```json
    {"knobs": {"HEIGHT": [8, 10, 11, 12], "TAPS": [3, 4, 7], "PREFETCH": [0, 1, 2], "UNROLL_V": [0, 1]}, "restrictions": ["HEIGHT + TAPS <= 15"]}
    ```
  model: command:relay
  seconds: 274.5350143740002
