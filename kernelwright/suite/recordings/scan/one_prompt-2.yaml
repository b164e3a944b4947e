version: 1
ended: 1798210104.8266993
request:
  place:
    kernel: scan
    stage: one_prompt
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
    I replaced the prefix network with cheaper sliding 8-pixel `psadbw` sums and now write the output as whole aligned cache lines, one row behind from an L1 buffer (no scalar heads or tails), with a tunable mix of streamed and cached rows; I have not compiled or timed it.

    ```c
    #include <stdint.h>
    #include <stdlib.h>
    #include <string.h>
    #include <immintrin.h>
    #include <omp.h>

    // Seeding cost per row, as a percentage of the scan cost (balances the bands).
    #ifndef SKEW
    #define SKEW 12
    #endif
    // How many rows out of every four use non-temporal stores.
    #ifndef NT
    #define NT 2
    #endif
    // Output prefetch: 0 = off, 1 = the next cached row, 2 = a short distance ahead.
    #ifndef PF
    #define PF 1
    #endif

    #define INLINE static inline __attribute__((always_inline))
    #define LD(p) _mm256_loadu_si256((const __m256i *)(p))
    #define ST(p, v) _mm256_storeu_si256((__m256i *)(p), (v))
    #define CHUNK 2048

    // dst = row n-1 of the table (zeros when n == 0).
    static void seed(uint32_t *restrict dst, const uint8_t *restrict px, int n, size_t cols) {
        __m256i all[CHUNK / 32], odd[CHUNK / 32];
        memset(dst, 0, cols * sizeof(uint32_t));
        if (n == 0) return;
        const size_t vc = cols & ~(size_t)31;
        const int vn = n & ~3;
        for (size_t c = 0; c < vc; c += CHUNK) {
            size_t w = (vc - c < CHUNK ? vc - c : CHUNK) / 32;
            for (int r = 0; r < vn;) {
                int e = vn - r < 256 ? vn : r + 256;
                for (size_t j = 0; j < w; j++) all[j] = odd[j] = _mm256_setzero_si256();
                for (; r < e; r += 4) {
                    const uint8_t *p = px + (size_t)r * cols + c;
                    for (size_t j = 0; j < w; j++) {
                        __m256i a = all[j], b = odd[j];
                        for (int k = 0; k < 4; k++) {
                            const uint8_t *q = p + k * cols + j * 32;
                            __m256i x = LD(q);
                            _mm_prefetch((const char *)((uintptr_t)q + 4 * cols), _MM_HINT_T0);
                            a = _mm256_add_epi16(a, x);
                            b = _mm256_add_epi16(b, _mm256_srli_epi16(x, 8));
                        }
                        all[j] = a;
                        odd[j] = b;
                    }
                }
                for (size_t j = 0; j < w; j++) {
                    __m256i b = odd[j];
                    __m256i a = _mm256_sub_epi16(all[j], _mm256_slli_epi16(b, 8));
                    __m256i lo = _mm256_unpacklo_epi16(a, b), hi = _mm256_unpackhi_epi16(a, b);
                    __m128i v[4] = {_mm256_castsi256_si128(lo), _mm256_castsi256_si128(hi),
                                    _mm256_extracti128_si256(lo, 1), _mm256_extracti128_si256(hi, 1)};
                    for (int k = 0; k < 4; k++) {
                        uint32_t *d = dst + c + j * 32 + k * 8;
                        ST(d, _mm256_add_epi32(LD(d), _mm256_cvtepu16_epi32(v[k])));
                    }
                }
            }
        }
        for (int r = 0; r < n; r++)
            for (size_t j = r < vn ? vc : 0; j < cols; j++) dst[j] += px[(size_t)r * cols + j];
        uint32_t s = 0;
        for (size_t j = 0; j < cols; j++) {
            s += dst[j];
            dst[j] = s;
        }
    }

    // Adds 32 row prefix sums to b, using S[j] = S[j-8] + (p[j-7] + ... + p[j]).
    INLINE __m256i block(uint32_t *b, const uint8_t *p, __m256i c, const int first) {
        const __m256i z = _mm256_setzero_si256();
        const __m256i m = _mm256_set1_epi32(0xFFFF);
        __m256i x = LD(p);
        __m256i y = _mm256_permute2x128_si256(x, x, 0x08);
    #define WIN(k) _mm256_sad_epu8(z, first ? _mm256_alignr_epi8(x, y, 16 - (k)) : LD(p - (k)))
    #define PK _mm256_packus_epi32
        __m256i A = PK(PK(WIN(7), WIN(6)), PK(WIN(5), WIN(4)));
        __m256i B = PK(PK(WIN(3), WIN(2)), PK(WIN(1), _mm256_sad_epu8(z, x)));
        __m256i L = _mm256_inserti128_si256(A, _mm256_castsi256_si128(B), 1);
        __m256i H = _mm256_permute2x128_si256(A, B, 0x31);
        c = _mm256_add_epi32(c, _mm256_and_si256(L, m));
        ST(b, _mm256_add_epi32(c, LD(b)));
        c = _mm256_add_epi32(c, _mm256_srli_epi32(L, 16));
        ST(b + 8, _mm256_add_epi32(c, LD(b + 8)));
        c = _mm256_add_epi32(c, _mm256_and_si256(H, m));
        ST(b + 16, _mm256_add_epi32(c, LD(b + 16)));
        c = _mm256_add_epi32(c, _mm256_srli_epi32(H, 16));
        ST(b + 24, _mm256_add_epi32(c, LD(b + 24)));
        return c;
    }

    INLINE void emit(uint32_t *o, const uint32_t *s, const int nt) {
        __m256i a = LD(s), b = LD(s + 8), c = LD(s + 16), d = LD(s + 24);
        if (nt) {
            _mm256_stream_si256((__m256i *)o, a);
            _mm256_stream_si256((__m256i *)(o + 8), b);
            _mm256_stream_si256((__m256i *)(o + 16), c);
            _mm256_stream_si256((__m256i *)(o + 24), d);
        } else {
            ST(o, a);
            ST(o + 8, b);
            ST(o + 16, c);
            ST(o + 24, d);
        }
    }

    // Advances buf by one row, while writing the old row from column h on,
    // followed by the first h entries of the new row, to the aligned address o.
    INLINE void row(uint32_t *o, uint32_t *buf, size_t h, const uint8_t *p, size_t cols,
                    uintptr_t pf, const int nt) {
        const uint32_t *s = buf + h;
        if (PF) {
            _mm_prefetch((const char *)pf, _MM_HINT_T0);
            _mm_prefetch((const char *)(pf + 64), _MM_HINT_T0);
        }
        emit(o, s, nt);
        __m256i c = block(buf, p, _mm256_setzero_si256(), 1);
        ST(buf + cols, LD(buf));
        ST(buf + cols + 8, LD(buf + 8));
        for (size_t j = 32; j < cols; j += 32) {
            _mm_prefetch((const char *)((uintptr_t)p + j + 1024), _MM_HINT_T0);
            if (PF) {
                _mm_prefetch((const char *)(pf + j * 4), _MM_HINT_T0);
                _mm_prefetch((const char *)(pf + j * 4 + 64), _MM_HINT_T0);
            }
            emit(o + j, s + j, nt);
            c = block(buf + j, p + j, c, 0);
        }
    }

    INLINE int streamed(int i) {
        return NT == 2 ? (i & 1) : (i & 3) < NT;
    }

    static void band(uint32_t *out, const uint8_t *px, int r0, int r1, size_t cols) {
        if (r0 >= r1) return;
        uint32_t *o = out + (size_t)r0 * cols;
        const uint8_t *p = px + (size_t)r0 * cols;
        char *mem = cols >= 64 && cols % 32 == 0 ? (char *)malloc(cols * 4 + 192) : NULL;
        if (mem) {
            uint32_t *buf = (uint32_t *)(mem + ((0 - (uintptr_t)mem) & 63));
            const size_t h = ((0 - (uintptr_t)o) & 63) / 4;
            seed(buf, px, r0, cols);
            __m256i c = block(buf, p, _mm256_setzero_si256(), 1);
            for (size_t j = 32; j < cols; j += 32) c = block(buf + j, p + j, c, 0);
            memcpy(o, buf, h * 4);
            for (int i = r0 + 1; i < r1; i++, o += cols) {
                p += cols;
                uintptr_t pf = (uintptr_t)buf;
                if (PF == 1 && !streamed(i + 1)) pf = (uintptr_t)(o + h + cols);
                if (PF == 2 && !streamed(i)) pf = (uintptr_t)(o + h) + 1024;
                if (streamed(i)) row(o + h, buf, h, p, cols, pf, 1);
                else row(o + h, buf, h, p, cols, pf, 0);
            }
            memcpy(o + h, buf + h, (cols - h) * 4);
            _mm_sfence();
            free(mem);
            return;
        }
        // Any other width.
        uint32_t *up = o;
        seed(up, px, r0, cols);
        for (int i = r0; i < r1; i++, o += cols, p += cols) {
            uint32_t s = 0;
            for (size_t j = 0; j < cols; j++) {
                s += p[j];
                o[j] = s + up[j];
            }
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

    ```json
    {"knobs": {"SKEW": [6, 12, 18], "NT": [0, 1, 2, 3, 4], "PF": [0, 1, 2]}, "restrictions": ["NT * PF != 8"]}
    ```
  model: command:relay
  seconds: 283.3909162869995
