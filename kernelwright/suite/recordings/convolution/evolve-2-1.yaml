version: 1
ended: 1798209105.4265764
request:
  place:
    kernel: convolution
    stage: evolve
    round: 2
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

      This is evolve-1, the version to improve:

      ```c
      #include <immintrin.h>
      #include <stddef.h>
      #include <omp.h>

      #ifndef SHAPE
      #define SHAPE 7
      #endif
      #ifndef UNROLL_V
      #define UNROLL_V 0
      #endif
      #ifndef PREFETCH
      #define PREFETCH 2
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

      It takes 0.676 ms. Touching each argument once in that time is 7.04 GB/s; a plain copy of as much data reaches 47.3 GB/s here.

      The best time in ms at each value of each knob:
      - SHAPE: 0 -> 0.615, 1 -> 0.654, 2 -> 0.544, 3 -> 0.574, 4 -> 0.663, 5 -> 0.652, 6 -> 0.658, 7 -> 0.598
      - UNROLL_V: 0 -> 0.598, 1 -> 0.544
      - PREFETCH: 0 -> 0.544, 1 -> 0.615, 2 -> 0.574

      The compiler's remarks:
      line 146: loop vectorized using 32 byte vectors

      ## Tried so far

      ### evolve-1, from original
      I replaced the loops with a multithreaded, register-tiled AVX2/FMA kernel that keeps filter-column taps in registers and reuses each image load across several output rows, with optional prefetching and a vectorized fallback for other sizes (not compiled or timed here).
      Outcome: 48 configurations, best 0.676 ms, 0.90x (0.83 to 0.98) against evolve-1-1: no confirmed gain

      ### evolve-1-1, from original
      I split the 2-D filter into short vertical 1-D filters whose taps stay in registers while each image vector is loaded once and scattered into a tall, one-vector-wide column of accumulators, with the next band of rows optionally prefetched as a linear stream (not compiled or timed here).
      Outcome: 48 configurations, best 0.531 ms, 0.87x (0.78 to 0.97) against evolve-1-1: no confirmed gain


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
  parent: evolve-1
reply:
  text: |
    I replaced the direct sum with a two-level Karatsuba (fast FIR) split in the vertical direction, which needs about 30 FMAs per output instead of 49, with a heuristic accuracy guard that sends sparse filters and tiles with uneven or non-finite magnitudes to the direct sum (not compiled or timed here).

    ```c
    #include <immintrin.h>
    #include <math.h>
    #include <stddef.h>
    #include <omp.h>

    #ifndef GROUPS
    #define GROUPS 6
    #endif
    #ifndef WIDTH
    #define WIDTH 96
    #endif
    #ifndef UNROLL_V
    #define UNROLL_V 0
    #endif
    #ifndef PREFETCH
    #define PREFETCH 1
    #endif

    enum {
        T = GROUPS,                                  // groups of four output rows per tile
        C = 12 / GROUPS,                             // vectors per register block
        R = 4 * T,                                   // tile height
        CW = 8 * C,                                  // register block width
        W = (WIDTH + CW - 1) / CW * CW,              // tile width
        BW = W + 8,                                  // row pitch of a transformed plane
        PS = (T + 1) * BW,                           // size of a transformed plane
        LINES = R * CW / 16                          // cache lines of output per block
    };

    #define FULL _Pragma("GCC unroll 32")
    #define INLINE static inline __attribute__((always_inline))

    // Direct sum over rows [lo, hi) and columns [j0, j1).
    static __attribute__((noinline)) void
    direct(float *out, const float *image, const float *filter, ptrdiff_t lo, ptrdiff_t hi,
           ptrdiff_t j0, ptrdiff_t j1, ptrdiff_t cols, ptrdiff_t size) {
        const ptrdiff_t stride = cols + size - 1;
        for (ptrdiff_t i = lo; i < hi; i++) {
            ptrdiff_t j = j0;
            for (; j + 48 <= j1; j += 48) {
                __m256 a[6];
                for (int c = 0; c < 6; c++) a[c] = _mm256_setzero_ps();
                for (ptrdiff_t u = 0; u < size; u++)
                    for (ptrdiff_t v = 0; v < size; v++) {
                        const __m256 w = _mm256_set1_ps(filter[u * size + v]);
                        const float *p = image + (i + u) * stride + j + v;
                        for (int c = 0; c < 6; c++)
                            a[c] = _mm256_fmadd_ps(_mm256_loadu_ps(p + 8 * c), w, a[c]);
                    }
                for (int c = 0; c < 6; c++) _mm256_storeu_ps(out + i * cols + j + 8 * c, a[c]);
            }
            for (; j + 8 <= j1; j += 8) {
                __m256 a = _mm256_setzero_ps();
                for (ptrdiff_t u = 0; u < size; u++)
                    for (ptrdiff_t v = 0; v < size; v++)
                        a = _mm256_fmadd_ps(_mm256_loadu_ps(image + (i + u) * stride + j + v),
                                            _mm256_set1_ps(filter[u * size + v]), a);
                _mm256_storeu_ps(out + i * cols + j, a);
            }
            for (; j < j1; j++) {
                float sum = 0;
                for (ptrdiff_t u = 0; u < size; u++)
                    for (ptrdiff_t v = 0; v < size; v++)
                        sum += image[(i + u) * stride + j + v] * filter[u * size + v];
                out[i * cols + j] = sum;
            }
        }
    }

    // Nine 2x7 sub-filters. Returns 0 if the weight sits in too few taps or is out of range.
    static int split_filter(float *tf, const float *filter) {
        double s1 = 0, s2 = 0;
        for (int k = 0; k < 49; k++) {
            const double h = filter[k];
            s1 += fabs(h);
            s2 += h * h;
        }
        if (!(s1 > 1e-12 && s1 < 1e12 && s1 * s1 >= 16.0 * s2)) return 0;
        for (int b = 0; b < 2; b++)
            for (int v = 0; v < 7; v++) {
                const float *f = filter + 28 * b + v;
                const double h0 = f[0], h1 = f[7], h2 = f[14], h3 = b ? 0.0f : f[21];
                const double g[9] = {h0, h0 + h1, h1,
                                     h0 + h2, h0 + h1 + h2 + h3, h1 + h3,
                                     h2, h2 + h3, h3};
                for (int k = 0; k < 9; k++) tf[k * 14 + b * 7 + v] = (float)g[k];
            }
        return 1;
    }

    // Sum of each four neighbouring lanes, as bits (unsigned order puts NaN above everything).
    INLINE __m256i quad_sum(__m256 q) {
        q = _mm256_add_ps(q, _mm256_shuffle_ps(q, q, 0xB1));
        q = _mm256_add_ps(q, _mm256_shuffle_ps(q, q, 0x4E));
        return _mm256_castps_si256(q);
    }

    // Builds the nine planes of a tile. Returns 0 unless all 4x4 blocks have similar energy.
    static __attribute__((noinline)) int
    split_tile(float *restrict buf, const float *restrict img, ptrdiff_t stride) {
        __m256i mx = _mm256_setzero_si256(), mn = _mm256_set1_epi32(-1);
    #pragma GCC unroll 1
        for (int j0 = 0; j0 <= W; j0 += 8) {
            const int j = j0 < W ? j0 : W - 2;
            const float *p = img + j;
            float *b = buf + j;
            __m256 x0 = _mm256_loadu_ps(p);
            __m256 x1 = _mm256_loadu_ps(p + stride);
            __m256 x2 = _mm256_loadu_ps(p + 2 * stride);
            p += 2 * stride;
            FULL
            for (int g = 0; g <= T; g++) {
                __asm__ volatile("" : "+r"(p));
                const __m256 x3 = _mm256_loadu_ps(p + stride);
                const __m256 x4 = _mm256_loadu_ps(p + 2 * stride);
                const __m256 x5 = _mm256_loadu_ps(p + 3 * stride);
                __m256 x6 = x5;
                if (g < T) {
                    p += 4 * stride;
                    x6 = _mm256_loadu_ps(p);
                }
                __m256 q = _mm256_mul_ps(x0, x0);
                q = _mm256_fmadd_ps(x1, x1, q);
                q = _mm256_fmadd_ps(x2, x2, q);
                q = _mm256_fmadd_ps(x3, x3, q);
                const __m256i e = quad_sum(q);
                mx = _mm256_max_epu32(mx, e);
                mn = _mm256_min_epu32(mn, e);
                __asm__ volatile("" : "+x"(mx), "+x"(mn));

                const __m256 d0 = _mm256_sub_ps(x0, x2);
                const __m256 d1 = _mm256_sub_ps(x1, x3);
                const __m256 d2 = _mm256_sub_ps(x2, x4);
                const __m256 e1 = _mm256_sub_ps(x5, x3);
                float *o = b + g * BW;
                _mm256_storeu_ps(o + 0 * PS, _mm256_sub_ps(d0, d1));
                _mm256_storeu_ps(o + 1 * PS, d1);
                _mm256_storeu_ps(o + 2 * PS, _mm256_sub_ps(d2, d1));
                _mm256_storeu_ps(o + 3 * PS, _mm256_sub_ps(x2, x3));
                _mm256_storeu_ps(o + 4 * PS, x3);
                _mm256_storeu_ps(o + 5 * PS, _mm256_sub_ps(x4, x3));
                _mm256_storeu_ps(o + 6 * PS, _mm256_sub_ps(_mm256_sub_ps(x4, x2), e1));
                _mm256_storeu_ps(o + 7 * PS, e1);
                if (g < T) _mm256_storeu_ps(o + 8 * PS, _mm256_sub_ps(_mm256_sub_ps(x6, x4), e1));
                x0 = x4;
                x1 = x5;
                x2 = x6;
            }
            mx = _mm256_max_epu32(mx, quad_sum(_mm256_fmadd_ps(x0, x0, _mm256_mul_ps(x1, x1))));
        }
        const __m128i h = _mm_max_epu32(_mm256_castsi256_si128(mx), _mm256_extracti128_si256(mx, 1));
        const __m128i l = _mm_min_epu32(_mm256_castsi256_si128(mn), _mm256_extracti128_si256(mn, 1));
        const float top = _mm_cvtss_f32(_mm_castsi128_ps(h));
        const float bottom = _mm_cvtss_f32(_mm_castsi128_ps(l));
        return top < 1e30f && bottom > 1e-30f && top <= 32.0f * bottom;
    }

    // dst = (plane k filtered by sub-filter k) + the first `adds` of s0, s1.
    INLINE void pass(const int k, const float *buf, const float *tf, const int adds,
                     const float *s0, const float *s1, float *dst, ptrdiff_t pitch,
                     const float *pi, const float *po) {
    #if PREFETCH
        FULL
        for (int l = k * LINES / 9; l < (k + 1) * LINES / 9; l++) {
            __builtin_prefetch(pi + 16 * l, 0, 2);
            __builtin_prefetch(po + 16 * l, 0, 2);
        }
    #else
        (void)pi;
        (void)po;
    #endif
        const float *p = buf + k * PS, *f = tf + k * 14;
        __asm__ volatile("" : "+r"(p), "+r"(f) : : "memory");
        __m256 acc[T][C];
        FULL
        for (int g = 0; g < T; g++) {
            FULL
            for (int c = 0; c < C; c++) acc[g][c] = _mm256_setzero_ps();
        }
    #if UNROLL_V
    #pragma GCC unroll 7
    #else
    #pragma GCC unroll 1
    #endif
        for (int v = 0; v < 7; v++) {
            const __m256 w0 = _mm256_set1_ps(f[v]);
            const __m256 w1 = _mm256_set1_ps(f[7 + v]);
            FULL
            for (int g = 0; g <= T; g++) {
                if (g < T || k != 8) {
                    FULL
                    for (int c = 0; c < C; c++) {
                        const __m256 x = _mm256_loadu_ps(p + g * BW + 8 * c);
                        if (g > 0 && k != 8) {
                            __m256 a = acc[g - 1][c];
                            __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(a) : "x"(x), "x"(w1));
                            acc[g - 1][c] = a;
                        }
                        if (g < T) {
                            __m256 a = acc[g][c];
                            __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(a) : "x"(x), "x"(w0));
                            acc[g][c] = a;
                        }
                    }
                }
            }
            p++;
            __asm__ volatile("" : "+r"(p));
        }
        __asm__ volatile("" : "+r"(dst) : : "memory");
        FULL
        for (int g = 0; g < T; g++) {
            FULL
            for (int c = 0; c < C; c++) {
                __m256 a = acc[g][c];
                if (adds > 0) a = _mm256_add_ps(a, _mm256_load_ps(s0 + g * CW + 8 * c));
                if (adds > 1) a = _mm256_add_ps(a, _mm256_load_ps(s1 + g * CW + 8 * c));
                _mm256_storeu_ps(dst + 8 * c, a);
            }
            if (g < T - 1) dst += pitch;
        }
    }

    static __attribute__((noinline)) void
    block(float *out, ptrdiff_t cols, const float *buf, const float *tf, const float *pi, const float *po) {
        float tmp[3 * T * CW] __attribute__((aligned(64)));
        float *m = tmp, *even = tmp + T * CW, *odd = tmp + 2 * T * CW;
        __asm__ volatile("" : : "r"(tmp) : "memory");
        pass(4, buf, tf, 0, m, m, m, CW, pi, po);
        pass(3, buf, tf, 1, m, m, even, CW, pi, po);
        pass(5, buf, tf, 1, m, m, odd, CW, pi, po);
        pass(1, buf, tf, 0, m, m, m, CW, pi, po);
        pass(0, buf, tf, 2, m, even, out, 4 * cols, pi, po);
        pass(2, buf, tf, 2, m, odd, out + cols, 4 * cols, pi, po);
        pass(7, buf, tf, 0, m, m, m, CW, pi, po);
        pass(6, buf, tf, 2, m, even, out + 2 * cols, 4 * cols, pi, po);
        pass(8, buf, tf, 2, m, odd, out + 3 * cols, 4 * cols, pi, po);
    }

    // Needs hi - lo >= R and cols >= W; edge tiles overlap inside this thread's rows.
    static __attribute__((noinline)) void
    band7(float *out, const float *image, const float *filter, const float *tf,
          ptrdiff_t lo, ptrdiff_t hi, ptrdiff_t cols) {
        float buf[9 * PS] __attribute__((aligned(64)));
        const ptrdiff_t stride = cols + 6, lasti = hi - R, lastj = cols - W;
        for (ptrdiff_t i0 = lo; i0 < hi; i0 += R) {
            const ptrdiff_t i = i0 < lasti ? i0 : lasti;
            const ptrdiff_t ni = i + R < lasti ? i + R : lasti;
            for (ptrdiff_t j0 = 0; j0 < cols; j0 += W) {
                const ptrdiff_t j = j0 < lastj ? j0 : lastj;
                if (split_tile(buf, image + i * stride + j, stride)) {
                    for (int c = 0; c < W; c += CW)
                        block(out + i * cols + j + c, cols, buf + c, tf,
                              image + (ni + 6) * stride + (j + c) * R, out + ni * cols + (j + c) * R);
                } else {
                    direct(out, image, filter, i, i + R, j, j + W, cols, 7);
                }
            }
        }
    }

    void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
        if (rows <= 0 || cols <= 0) return;
    #pragma omp parallel if ((double)rows * cols * size * size > 100000.0)
        {
            const ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
            const ptrdiff_t lo = rows * t / nt, hi = rows * (t + 1) / nt;
            float tf[9 * 14];
            if (size == 7 && hi - lo >= R && cols >= W && split_filter(tf, filter))
                band7(out, image, filter, tf, lo, hi, cols);
            else
                direct(out, image, filter, lo, hi, 0, cols, cols, size);
        }
    }
    ```

    ```json
    {"knobs": {"GROUPS": [3, 4, 6, 12], "WIDTH": [48, 96, 192], "UNROLL_V": [0, 1], "PREFETCH": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 385.52435478999996
