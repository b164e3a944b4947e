version: 1
ended: 1798209089.4043076
request:
  place:
    kernel: convolution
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

      It is timed with out[768 x 768], image[774 x 774], filter[7 x 7], rows=768, cols=768, size=7.
      The original takes 30 ms.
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

      This is evolve-1-1, the version to improve:

      ```c
      #include <immintrin.h>
      #include <stddef.h>
      #include <omp.h>

      #ifndef HEIGHT
      #define HEIGHT 8
      #endif
      #ifndef TAPS
      #define TAPS 7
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

      It takes 0.531 ms. Touching each argument once in that time is 8.96 GB/s; a plain copy of as much data reaches 47.3 GB/s here.

      The best time in ms at each value of each knob:
      - HEIGHT: 8 -> 0.528, 10 -> 0.531, 11 -> 0.538, 12 -> 0.535
      - TAPS: 3 -> 0.533, 4 -> 0.531, 7 -> 0.528
      - PREFETCH: 0 -> 0.531, 1 -> 0.528, 2 -> 0.531
      - UNROLL_V: 0 -> 0.528, 1 -> 0.559

      The compiler's remarks:
      line 105: loop vectorized using 32 byte vectors

      ## Tried so far

      ### evolve-1, from original
      I replaced the loops with a multithreaded, register-tiled AVX2/FMA kernel that keeps filter-column taps in registers and reuses each image load across several output rows, with optional prefetching and a vectorized fallback for other sizes (not compiled or timed here).
      Outcome: 48 configurations, best 0.676 ms, 0.90x (0.83 to 0.98) against evolve-1-1: no confirmed gain

      ### evolve-1-1, from original
      I split the 2-D filter into short vertical 1-D filters whose taps stay in registers while each image vector is loaded once and scattered into a tall, one-vector-wide column of accumulators, with the next band of rows optionally prefetched as a linear stream (not compiled or timed here).
      Outcome: 48 configurations, best 0.531 ms, 0.87x (0.78 to 0.97) against evolve-1-1: no confirmed gain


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
  parent: evolve-1-1
reply:
  text: |
    Since the current version appears to be at the FMA limit, I switched to a vertical fast-FIR scheme in which each pair of output rows shares a partial sum (11 FMAs instead of 14 per filter column), with a heuristic accuracy check that sends sparse filters and spiky, extreme or non-finite image blocks to the direct kernel (not compiled or timed here).

    ```c
    #include <immintrin.h>
    #include <math.h>
    #include <stddef.h>
    #include <omp.h>

    #ifndef PAIRS
    #define PAIRS 8 // row pairs per tile: 6 or 8
    #endif
    #ifndef BW
    #define BW 96 // block width, a multiple of 8
    #endif
    #ifndef PREFETCH
    #define PREFETCH 1
    #endif
    #ifndef UNROLL_V
    #define UNROLL_V 0
    #endif

    #define HEIGHT (2 * PAIRS)
    #define DS (BW + 8)
    #define INLINE static inline __attribute__((always_inline))

    // acc[r] = sum over t < taps and v < 7 of coef[t * 7 + v] * src[(r + t) * stride + v]
    INLINE void fir(__m256 *acc, const float *src, ptrdiff_t stride, const float *coef, const int taps) {
    #pragma GCC unroll 16
        for (int r = 0; r < PAIRS; r++) acc[r] = _mm256_setzero_ps();
    #if UNROLL_V
    #pragma GCC unroll 7
    #else
    #pragma GCC unroll 1
    #endif
        for (int v = 0; v < 7; v++) {
            const float *p = src + v;
            const float *q = coef + v;
            // Opaque pointers keep the compiler from caching and spilling loads.
            __asm__ volatile("" : "+r"(p), "+r"(q));
            __m256 f[7];
    #pragma GCC unroll 7
            for (int t = 0; t < 7; t++) f[t] = t < taps ? _mm256_broadcast_ss(q + t * 7) : _mm256_setzero_ps();
    #pragma GCC unroll 32
            for (int y = 0; y < PAIRS + 6; y++) {
                if (y < PAIRS + taps - 1) {
                    const __m256 x = _mm256_loadu_ps(p + y * stride);
    #pragma GCC unroll 7
                    for (int t = 0; t < 7; t++) {
                        const int r = y - t;
                        if (t < taps && r >= 0 && r < PAIRS) {
                            __m256 a = acc[r];
                            __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(a) : "x"(x), "x"(f[t]));
                            acc[r] = a;
                        }
                    }
                }
            }
        }
    }

    // Writes d[r] = img[r] - img[r + 1]. Returns whether magnitudes in the block are even enough
    // for the fast scheme: every window holds a 4 x 4 patch whose mass is at least twice the peak.
    INLINE int differences(float *d, const float *img, ptrdiff_t w) {
        const __m256 mask = _mm256_castsi256_ps(_mm256_set1_epi32(0x7fffffff));
        __m256i top = _mm256_setzero_si256(); // integer maximum, so NaN wins
        __m256 low = _mm256_set1_ps(1e30f);
    #pragma GCC unroll 1
        for (int j0 = 0; j0 <= BW; j0 += 8) {
            const int j = j0 < BW ? j0 : BW - 2;
            const float *p = img + j;
            float *q = d + j;
            __asm__ volatile("" : "+r"(p), "+r"(q));
            __m256 prev = _mm256_loadu_ps(p);
            __m256 mass = _mm256_setzero_ps();
            __m256i peak = _mm256_castps_si256(_mm256_and_ps(prev, mask));
    #pragma GCC unroll 32
            for (int r = 1; r < HEIGHT + 6; r++) {
                __m256 x = _mm256_loadu_ps(p + r * w);
                __asm__ volatile("" : "+x"(x), "+x"(peak));
                _mm256_storeu_ps(q + (r - 1) * DS, _mm256_sub_ps(prev, x));
                prev = x;
                const __m256 a = _mm256_and_ps(x, mask);
                peak = _mm256_max_epi32(peak, _mm256_castps_si256(a));
                if (r >= 3 && r < HEIGHT + 3) {
                    mass = (r & 3) == 3 ? a : _mm256_add_ps(mass, a);
                    if ((r & 3) == 2) {
                        mass = _mm256_add_ps(mass, _mm256_shuffle_ps(mass, mass, 0xB1));
                        mass = _mm256_add_ps(mass, _mm256_shuffle_ps(mass, mass, 0x4E));
                        low = _mm256_min_ps(low, mass);
                    }
                }
            }
            top = _mm256_max_epi32(top, peak);
        }
        low = _mm256_min_ps(low, _mm256_permute2f128_ps(low, low, 1));
        const __m256 m = _mm256_castsi256_ps(top);
        __m256 ok = _mm256_cmp_ps(_mm256_add_ps(m, m), low, _CMP_LE_OQ);
        ok = _mm256_and_ps(ok, _mm256_cmp_ps(m, _mm256_set1_ps(1e15f), _CMP_LE_OQ));
        ok = _mm256_and_ps(ok, _mm256_cmp_ps(low, _mm256_set1_ps(1e-15f), _CMP_GE_OQ));
        return _mm256_movemask_ps(ok) == 255;
    }

    // Direct evaluation of one HEIGHT x BW block.
    static __attribute__((noinline)) void direct(float *out, const float *img, const float *filter, ptrdiff_t cols) {
        const ptrdiff_t w = cols + 6;
        for (int i = 0; i < HEIGHT; i += PAIRS) {
    #pragma GCC unroll 1
            for (int j = 0; j < BW; j += 8) {
                __m256 acc[PAIRS];
                fir(acc, img + i * w + j, w, filter, 7);
    #pragma GCC unroll 16
                for (int r = 0; r < PAIRS; r++) _mm256_storeu_ps(out + (i + r) * cols + j, acc[r]);
            }
        }
    }

    // Needs hi - lo >= HEIGHT and cols >= BW. Edge blocks overlap only this thread's own rows.
    INLINE void bands7(float *out, const float *image, const float *filter, ptrdiff_t lo, ptrdiff_t hi,
                       ptrdiff_t cols) {
        const ptrdiff_t w = cols + 6;
        float d[(HEIGHT + 5) * DS] __attribute__((aligned(64)));
        float shared[PAIRS * 8] __attribute__((aligned(64)));
        float both[28], even[28], odd[21];

        int dense = 1, large = 0;
        float biggest = 0;
        for (int k = 0; k < 49; k++) {
            const float a = fabsf(filter[k]);
            if (!(a <= 1e15f)) dense = 0;
            if (a > biggest) biggest = a;
        }
        for (int k = 0; k < 49; k++) large += fabsf(filter[k]) * 16 >= biggest;
        if (large < 38 || biggest < 1e-15f) dense = 0;

        for (int t = 0; t < 4; t++)
            for (int v = 0; v < 7; v++) {
                const float a = filter[14 * t + v];
                const float b = t < 3 ? filter[14 * t + 7 + v] : 0.0f;
                both[t * 7 + v] = a + b;
                even[t * 7 + v] = a;
                if (t < 3) odd[t * 7 + v] = -b;
            }

        for (ptrdiff_t i0 = lo; i0 < hi; i0 += HEIGHT) {
            const ptrdiff_t i = i0 + HEIGHT <= hi ? i0 : hi - HEIGHT;
    #if PREFETCH
            const ptrdiff_t next = i + 2 * HEIGHT <= hi ? i + HEIGHT : hi - HEIGHT;
    #endif
            for (ptrdiff_t j0 = 0; j0 < cols; j0 += BW) {
                const ptrdiff_t jb = j0 + BW <= cols ? j0 : cols - BW;
                const float *img = image + i * w + jb;
                float *dst = out + i * cols + jb;
                if (!dense || !differences(d, img, w)) {
                    direct(dst, img, filter, cols);
                    continue;
                }
    #pragma GCC unroll 1
                for (int j = 0; j < BW; j += 8) {
                    __m256 acc[PAIRS];
                    float *o = dst + j;
                    float *s = shared;
                    __asm__ volatile("" : "+r"(o), "+r"(s));
    #if PREFETCH
    #pragma GCC unroll 16
                    for (int k = 0; k < HEIGHT * 8; k += 16)
                        __builtin_prefetch(image + (next + 6) * w + (jb + j) * HEIGHT + k, 0, 2);
    #endif
                    fir(acc, img + w + j, 2 * w, both, 4);
    #pragma GCC unroll 16
                    for (int r = 0; r < PAIRS; r++) _mm256_store_ps(s + r * 8, acc[r]);
                    __asm__ volatile("" ::: "memory");

    #if PREFETCH > 1
    #pragma GCC unroll 16
                    for (int k = 0; k < HEIGHT * 8; k += 16)
                        __builtin_prefetch(out + next * cols + (jb + j) * HEIGHT + k, 0, 2);
    #endif
                    fir(acc, d + j, 2 * DS, even, 4);
    #pragma GCC unroll 16
                    for (int r = 0; r < PAIRS; r++)
                        _mm256_storeu_ps(o + 2 * r * cols, _mm256_add_ps(acc[r], _mm256_load_ps(s + r * 8)));
                    __asm__ volatile("" ::: "memory");

                    fir(acc, d + DS + j, 2 * DS, odd, 3);
    #pragma GCC unroll 16
                    for (int r = 0; r < PAIRS; r++)
                        _mm256_storeu_ps(o + (2 * r + 1) * cols, _mm256_add_ps(acc[r], _mm256_load_ps(s + r * 8)));
                }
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
            if (size != 7 || cols < BW || hi - lo < HEIGHT)
                general(out, image, filter, lo, hi, cols, size);
            else if (cols == 768)
                bands7(out, image, filter, lo, hi, 768); // constant stride: offsets become displacements
            else
                bands7(out, image, filter, lo, hi, cols);
        }
    }
    ```

    ```json
    {"knobs": {"PAIRS": [6, 8], "BW": [48, 64, 96, 192], "PREFETCH": [0, 1, 2], "UNROLL_V": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 369.502472227
