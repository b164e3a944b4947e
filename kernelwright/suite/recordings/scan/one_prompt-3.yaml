version: 1
ended: 1798210445.8180416
request:
  place:
    kernel: scan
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

      It is timed with out[1080 x 1920], pixels[1080 x 1920], rows=1080, cols=1920.
      The original takes 1.97 ms.
      The original is the specification:

      ```c
      // A summed-area table: out[i][j] is the sum of every pixel above and to the left, itself included.
      #include <stdint.h>

      void scan(uint32_t *out, const uint8_t *pixels, int rows, int cols) {
          for (int i = 0; i < rows; i++) {
              uint32_t row_sum = 0;
              for (int j = 0; j < cols; j++) {
                  row_sum += pixels[i * cols + j];
                  out[i * cols + j] = row_sum + (i > 0 ? out[(i - 1) * cols + j] : 0);
              }
          }
      }
      ```

      This is one_prompt-1, the version to improve:

      ```c
      #include <stdint.h>
      #include <stdlib.h>
      #include <string.h>
      #include <immintrin.h>
      #include <omp.h>

      // Seeding cost per row, as a percentage of the scan cost (balances the bands).
      #ifndef SKEW
      #define SKEW 14
      #endif
      // Use non-temporal stores.
      #ifndef STREAM
      #define STREAM 1
      #endif
      // Output prefetch distance in elements (0 = off).
      #ifndef PF
      #define PF 0
      #endif
      #ifndef UNROLL
      #define UNROLL 2
      #endif

      #define PRAGMA_(x) _Pragma(#x)
      #define UNROLL_BY(n) PRAGMA_(GCC unroll n)
      #define CHUNK 2048

      // dst = row n-1 of the table (zeros when n == 0).
      static void seed(uint32_t *restrict dst, const uint8_t *restrict px, int n, size_t cols) {
          uint16_t acc[CHUNK] __attribute__((aligned(64)));
          memset(dst, 0, cols * sizeof(uint32_t));
          if (n == 0) return;
          for (size_t c = 0; c < cols; c += CHUNK) {
              size_t w = cols - c < CHUNK ? cols - c : CHUNK;
              for (int r = 0; r < n;) {
                  int e = n - r < 256 ? n : r + 256;
                  memset(acc, 0, w * sizeof(uint16_t));
                  for (; r + 8 <= e; r += 8) {
                      const uint8_t *p = px + (size_t)r * cols + c;
                      size_t j = 0;
                      for (; j + 16 <= w; j += 16) {
                          __m256i s = _mm256_load_si256((const __m256i *)(acc + j));
                          for (int k = 0; k < 8; k++)
                              s = _mm256_add_epi16(s, _mm256_cvtepu8_epi16(
                                      _mm_loadu_si128((const __m128i *)(p + k * cols + j))));
                          _mm256_store_si256((__m256i *)(acc + j), s);
                      }
                      for (; j < w; j++)
                          for (int k = 0; k < 8; k++) acc[j] += p[k * cols + j];
                  }
                  for (; r < e; r++) {
                      const uint8_t *p = px + (size_t)r * cols + c;
                      for (size_t j = 0; j < w; j++) acc[j] += p[j];
                  }
                  for (size_t j = 0; j < w; j++) dst[c + j] += acc[j];
              }
          }
          uint32_t s = 0;
          for (size_t j = 0; j < cols; j++) {
              s += dst[j];
              dst[j] = s;
          }
      }

      // o = up + prefix(p). When nt is set, up is updated too and o is streamed.
      static inline __attribute__((always_inline))
      void row(uint32_t *o, uint32_t *up, const uint8_t *p, size_t cols, const int nt) {
          size_t head = ((0 - (uintptr_t)o) & (nt ? 63 : 31)) / 4;
          if (head > cols) head = cols;
          size_t j = 0;
          uint32_t s = 0;
          for (; j < head; j++) {
              s += p[j];
              uint32_t v = s + up[j];
              o[j] = v;
              if (nt) up[j] = v;
          }
          const __m256i spread = _mm256_setr_epi8(
              0, -1, 1, -1, 2, -1, 3, -1, 8, -1, 9, -1, 10, -1, 11, -1,
              4, -1, 5, -1, 6, -1, 7, -1, 12, -1, 13, -1, 14, -1, 15, -1);
          const __m256i last = _mm256_setr_epi8(
              6, 7, 6, 7, 6, 7, 6, 7, 14, 15, 14, 15, 14, 15, 14, 15,
              6, 7, 6, 7, 6, 7, 6, 7, 14, 15, 14, 15, 14, 15, 14, 15);
          const __m256i z = _mm256_setzero_si256();
          __m256i c = _mm256_set1_epi32((int)s);
          const size_t end = j + ((cols - j) & ~(size_t)15);
          UNROLL_BY(UNROLL)
          for (; j < end; j += 16) {
              if (PF && !nt)
                  _mm_prefetch((const char *)((uintptr_t)(o + j) + PF * 4), _MM_HINT_T0);
              __m256i x = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(p + j)));
              x = _mm256_shuffle_epi8(x, spread);
              x = _mm256_add_epi16(x, _mm256_slli_epi64(x, 16));
              x = _mm256_add_epi16(x, _mm256_slli_epi64(x, 32));
              __m256i t = _mm256_shuffle_epi8(x, last);
              __m256i w = _mm256_permute2x128_si256(t, t, 1);
              x = _mm256_add_epi16(x, _mm256_blend_epi32(z, w, 0xF0));
              t = _mm256_add_epi16(t, w);
              __m256i a = _mm256_add_epi32(_mm256_unpacklo_epi16(x, z), c);
              c = _mm256_add_epi32(c, _mm256_unpacklo_epi16(t, z));
              __m256i b = _mm256_add_epi32(_mm256_unpackhi_epi16(x, z), c);
              c = _mm256_add_epi32(c, _mm256_unpackhi_epi16(t, z));
              a = _mm256_add_epi32(a, _mm256_loadu_si256((const __m256i *)(up + j)));
              b = _mm256_add_epi32(b, _mm256_loadu_si256((const __m256i *)(up + j + 8)));
              if (nt) {
                  _mm256_storeu_si256((__m256i *)(up + j), a);
                  _mm256_storeu_si256((__m256i *)(up + j + 8), b);
                  _mm256_stream_si256((__m256i *)(o + j), a);
                  _mm256_stream_si256((__m256i *)(o + j + 8), b);
              } else {
                  _mm256_storeu_si256((__m256i *)(o + j), a);
                  _mm256_storeu_si256((__m256i *)(o + j + 8), b);
              }
          }
          s = (uint32_t)_mm_cvtsi128_si32(_mm256_castsi256_si128(c));
          for (; j < cols; j++) {
              s += p[j];
              uint32_t v = s + up[j];
              o[j] = v;
              if (nt) up[j] = v;
          }
      }

      static void band(uint32_t *out, const uint8_t *px, int r0, int r1, size_t cols) {
          if (r0 >= r1) return;
          uint32_t *o = out + (size_t)r0 * cols;
          const uint8_t *p = px + (size_t)r0 * cols;
      #if STREAM
          char *mem = (char *)malloc(cols * sizeof(uint32_t) + 64);
          if (mem) {
              uint32_t *buf = (uint32_t *)(mem + (((uintptr_t)o - (uintptr_t)mem) & 63));
              seed(buf, px, r0, cols);
              for (int i = r0; i < r1; i++, o += cols, p += cols) row(o, buf, p, cols, 1);
              _mm_sfence();
              free(mem);
              return;
          }
      #endif
          uint32_t *up = o;
          seed(up, px, r0, cols);
          for (int i = r0; i < r1; i++, o += cols, p += cols) {
              row(o, up, p, cols, 0);
              up = o;
          }
      }

      static int boundary(int t, int n, int rows) {
          if (t == 0) return 0;
          if (t >= n) return rows;
          double w = 1, part = 0, total = 0;
          for (int k = 0; k < n; k++) {
              if (k < t) part += w;
              total += w;
              w *= 1.0 - SKEW / 100.0;
          }
          return (int)(rows * (part / total));
      }

      void scan(uint32_t *out, const uint8_t *pixels, int rows, int cols) {
          if (rows <= 0 || cols <= 0) return;
          if ((size_t)rows * cols < 32768) {
              band(out, pixels, 0, rows, (size_t)cols);
              return;
          }
      #pragma omp parallel
          {
              int t = omp_get_thread_num(), n = omp_get_num_threads();
              band(out, pixels, boundary(t, n, rows), boundary(t + 1, n, rows), (size_t)cols);
          }
      }
      ```

      It takes 0.42 ms. Touching each argument once in that time is 24.7 GB/s; a plain copy of as much data reaches 33.2 GB/s here.

      The best time in ms at each value of each knob:
      - SKEW: 8 -> 0.489, 14 -> 0.42, 20 -> 0.503, 26 -> 0.437
      - STREAM: 0 -> 0.489, 1 -> 0.42
      - PF: 0 -> 0.42, 128 -> 0.52, 512 -> 0.489
      - UNROLL: 1 -> 0.489, 2 -> 0.42, 4 -> 0.504

      The compiler's remarks:
      line 47: loop vectorized using 16 byte vectors
      line 52: loop vectorized using 32 byte vectors
      line 54: loop vectorized using 32 byte vectors

      ## Tried so far

      ### one_prompt-1, from original
      I split the rows into independent per-thread bands, each seeded from cheap column sums of the pixels above it, and vectorised the row scan with 16-bit AVX2 prefix sums and aligned (optionally streaming) stores; I have not compiled or timed it.
      Outcome: 48 configurations, best 0.42 ms, 3.43x (2.97 to 3.95) against original: confirmed

      ### one_prompt-2, from one_prompt-1
      I replaced the prefix network with cheaper sliding 8-pixel `psadbw` sums and now write the output as whole aligned cache lines, one row behind from an L1 buffer (no scalar heads or tails), with a tunable mix of streamed and cached rows; I have not compiled or timed it.
      Outcome: 42 configurations, best 0.423 ms, 1.06x (0.99 to 1.13) against one_prompt-1: no confirmed gain


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void scan(uint32_t *out, const uint8_t *pixels, int rows, int cols)`, and give one complete source file.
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
  parent: one_prompt-1
reply:
  text: |
    I now process several rows per pass with the vertical sum held in registers, interleaving streamed and cached rows line by line so both write paths work at once, with added prefetching and cheaper seeding; I have not compiled or timed it.

    ```c
    #include <stdint.h>
    #include <stdlib.h>
    #include <string.h>
    #include <immintrin.h>
    #include <omp.h>

    // Rows per pass.
    #ifndef ROWS
    #define ROWS 2
    #endif
    // How many rows of each pass use non-temporal stores.
    #ifndef NT
    #define NT 1
    #endif
    // Prefetch: 0 = off, 1 = input, 2 = input and cached output.
    #ifndef PF
    #define PF 1
    #endif
    // Seeding cost per row, as a percentage of the scan cost.
    #ifndef SKEW
    #define SKEW 8
    #endif

    #define CHUNK 2048
    #define INLINE static inline __attribute__((always_inline))
    #define FETCH(p, bytes) _mm_prefetch((const char *)((uintptr_t)(p) + (bytes)), _MM_HINT_T0)
    #define LD(p) _mm256_loadu_si256((const __m256i *)(p))
    #define ST(p, v) _mm256_storeu_si256((__m256i *)(p), v)

    // dst = row n-1 of the table (zeros when n == 0).
    static void seed(uint32_t *restrict dst, const uint8_t *restrict px, int n, size_t cols) {
        uint16_t acc[CHUNK] __attribute__((aligned(64)));
        memset(dst, 0, cols * sizeof(uint32_t));
        if (n == 0) return;
        const __m256i one = _mm256_set1_epi8(1);
        for (size_t c = 0; c < cols; c += CHUNK) {
            const size_t w = cols - c < CHUNK ? cols - c : CHUNK;
            const size_t wv = w & ~(size_t)31;
            for (int r = 0; r < n;) {
                int e = n - r < 256 ? n : r + 256;
                memset(acc, 0, w * sizeof(uint16_t));
                for (; r + 4 <= e; r += 4) {
                    const uint8_t *p = px + (size_t)r * cols + c;
                    for (size_t j = 0; j < wv; j += 32) {
                        FETCH(p, 4 * cols + 4 * j);
                        FETCH(p, 4 * cols + 4 * j + 64);
                        __m256i lo = LD(acc + j), hi = LD(acc + j + 16);
                        for (int k = 0; k < 4; k += 2) {
                            __m256i a = LD(p + k * cols + j), b = LD(p + (k + 1) * cols + j);
                            lo = _mm256_add_epi16(lo, _mm256_maddubs_epi16(_mm256_unpacklo_epi8(a, b), one));
                            hi = _mm256_add_epi16(hi, _mm256_maddubs_epi16(_mm256_unpackhi_epi8(a, b), one));
                        }
                        ST(acc + j, lo);
                        ST(acc + j + 16, hi);
                    }
                    for (size_t j = wv; j < w; j++)
                        for (int k = 0; k < 4; k++) acc[j] += p[k * cols + j];
                }
                // Put the accumulators back in column order.
                for (size_t j = 0; j < wv; j += 32) {
                    __m256i lo = LD(acc + j), hi = LD(acc + j + 16);
                    ST(acc + j, _mm256_permute2x128_si256(lo, hi, 0x20));
                    ST(acc + j + 16, _mm256_permute2x128_si256(lo, hi, 0x31));
                }
                for (; r < e; r++) {
                    const uint8_t *p = px + (size_t)r * cols + c;
                    for (size_t j = 0; j < w; j++) acc[j] += p[j];
                }
                for (size_t j = 0; j < w; j++) dst[c + j] += acc[j];
            }
        }
        uint32_t s = 0;
        for (size_t j = 0; j < cols; j++) {
            s += dst[j];
            dst[j] = s;
        }
    }

    // Computes n rows, the first nt of them streamed (needs cols % 16 == 0).
    // up holds the row above; when keep is set it receives the last row.
    INLINE void pass(uint32_t *o, uint32_t *up, const uint8_t *p, size_t cols,
                     const int n, const int nt, const int keep) {
        size_t head = ((0 - (uintptr_t)o) & 63) / 4;
        if (head > cols) head = cols;
        uint32_t s[ROWS];
        __m256i c[ROWS];
        for (int k = 0; k < n; k++) {
            s[k] = 0;
            if (head) FETCH(o, (k + 1) * cols * 4);
        }
        size_t j = 0;
        for (; j < head; j++) {
            uint32_t v = up[j];
            for (int k = 0; k < n; k++) {
                s[k] += p[k * cols + j];
                v += s[k];
                o[k * cols + j] = v;
            }
            if (keep) up[j] = v;
        }
        const __m256i spread = _mm256_setr_epi8(
            0, -1, 1, -1, 2, -1, 3, -1, 8, -1, 9, -1, 10, -1, 11, -1,
            4, -1, 5, -1, 6, -1, 7, -1, 12, -1, 13, -1, 14, -1, 15, -1);
        const __m256i last = _mm256_set_epi64x(
            0x0F0E0F0E0F0E0F0ELL, 0x0706070607060706LL,
            0x0F0E0F0E0F0E0F0ELL, 0x0706070607060706LL);
        const __m256i z = _mm256_setzero_si256();
        for (int k = 0; k < n; k++) c[k] = _mm256_set1_epi32((int)s[k]);
        const size_t end = j + ((cols - j) & ~(size_t)15);
        for (; j < end; j += 16) {
            if (PF) FETCH(p, n * (cols + j));
            size_t ahead = j + 128;
            if (ahead >= cols) ahead += (n - 1) * cols;
            __m256i a = LD(up + j), b = LD(up + j + 8);
    #pragma GCC unroll 8
            for (int k = 0; k < n; k++) {
                if (PF == 2 && k >= nt) FETCH(o, (k * cols + ahead) * 4);
                __m256i x = _mm256_broadcastsi128_si256(
                    _mm_loadu_si128((const __m128i *)(p + k * cols + j)));
                x = _mm256_shuffle_epi8(x, spread);
                // Prefix sums of each four 16-bit values.
                x = _mm256_mullo_epi16(x, _mm256_set1_epi16(1));
                x = _mm256_add_epi16(x, _mm256_slli_epi64(x, 16));
                x = _mm256_add_epi16(x, _mm256_slli_epi64(x, 32));
                __m256i t = _mm256_shuffle_epi8(x, last);
                __m256i w = _mm256_permute2x128_si256(t, t, 1);
                x = _mm256_add_epi16(x, _mm256_blend_epi32(z, w, 0xF0));
                t = _mm256_add_epi16(t, w);
                a = _mm256_add_epi32(a, _mm256_add_epi32(_mm256_unpacklo_epi16(x, z), c[k]));
                c[k] = _mm256_add_epi32(c[k], _mm256_unpacklo_epi16(t, z));
                b = _mm256_add_epi32(b, _mm256_add_epi32(_mm256_unpackhi_epi16(x, z), c[k]));
                c[k] = _mm256_add_epi32(c[k], _mm256_unpackhi_epi16(t, z));
                uint32_t *d = o + k * cols + j;
                if (k < nt) {
                    _mm256_stream_si256((__m256i *)d, a);
                    _mm256_stream_si256((__m256i *)(d + 8), b);
                } else {
                    ST(d, a);
                    ST(d + 8, b);
                }
            }
            if (keep) {
                ST(up + j, a);
                ST(up + j + 8, b);
            }
        }
        for (int k = 0; k < n; k++)
            s[k] = (uint32_t)_mm_cvtsi128_si32(_mm256_castsi256_si128(c[k]));
        for (; j < cols; j++) {
            uint32_t v = up[j];
            for (int k = 0; k < n; k++) {
                s[k] += p[k * cols + j];
                v += s[k];
                o[k * cols + j] = v;
            }
            if (keep) up[j] = v;
        }
    }

    static void band(uint32_t *out, const uint8_t *px, int r0, int r1, size_t cols) {
        if (r0 >= r1) return;
        uint32_t *o = out + (size_t)r0 * cols;
        const uint8_t *p = px + (size_t)r0 * cols;
        const size_t step = ROWS * cols;
        uint32_t *up = o;
        char *mem = NULL;
        if (NT >= ROWS && cols % 16 == 0) {
            mem = (char *)malloc(cols * sizeof(uint32_t) + 64);
            if (mem) up = (uint32_t *)(mem + (((uintptr_t)o - (uintptr_t)mem) & 63));
        }
        seed(up, px, r0, cols);
        int left = r1 - r0;
        if (mem) {
            for (; left >= ROWS; left -= ROWS, o += step, p += step)
                pass(o, up, p, cols, ROWS, ROWS, 1);
        } else if (NT < ROWS && cols % 16 == 0) {
            for (; left >= ROWS; left -= ROWS, o += step, p += step) {
                pass(o, up, p, cols, ROWS, NT, 0);
                up = o + step - cols;
            }
        }
        for (; left > 0; left--, o += cols, p += cols) {
            pass(o, up, p, cols, 1, 0, 0);
            up = o;
        }
        if (NT) _mm_sfence();
        free(mem);
    }

    static int boundary(int t, int n, int rows) {
        if (t == 0) return 0;
        if (t >= n) return rows;
        double w = 1, part = 0, total = 0;
        for (int k = 0; k < n; k++) {
            if (k < t) part += w;
            total += w;
            w *= 1.0 - SKEW / 100.0;
        }
        return (int)(rows * (part / total)) / ROWS * ROWS;
    }

    void scan(uint32_t *out, const uint8_t *pixels, int rows, int cols) {
        if (rows <= 0 || cols <= 0) return;
        if ((size_t)rows * cols < 32768) {
            band(out, pixels, 0, rows, (size_t)cols);
            return;
        }
    #pragma omp parallel
        {
            int t = omp_get_thread_num(), n = omp_get_num_threads();
            band(out, pixels, boundary(t, n, rows), boundary(t + 1, n, rows), (size_t)cols);
        }
    }
    ```

    ```json
    {"knobs": {"ROWS": [1, 2, 3], "NT": [0, 1, 2], "PF": [0, 1, 2], "SKEW": [6, 12]}, "restrictions": ["NT <= ROWS"]}
    ```
  model: command:relay
  seconds: 294.3889269709998
