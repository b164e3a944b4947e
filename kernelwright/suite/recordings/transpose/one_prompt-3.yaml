version: 1
ended: 1798210224.782021
request:
  place:
    kernel: transpose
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

      It is timed with out[1024 x 1536], in[1536 x 1024], rows=1536, cols=1024.
      The original takes 6.78 ms.
      The original is the specification:

      ```c
      // `in` has `rows` rows of `cols` values; `out` gets `cols` rows of `rows` values.
      void transpose(float *out, const float *in, int rows, int cols) {
          for (int i = 0; i < rows; i++)
              for (int j = 0; j < cols; j++) out[j * rows + i] = in[i * cols + j];
      }
      ```

      This is one_prompt-1, the version to improve:

      ```c
      #include <immintrin.h>
      #include <stddef.h>
      #include <stdint.h>

      // Tile height and width; both must be multiples of 16.
      #ifndef TI
      #define TI 256
      #endif
      #ifndef TJ
      #define TJ 64
      #endif
      // 0: direct, 1: stage the input tile, 2: stage the output tile.
      #ifndef MODE
      #define MODE 2
      #endif
      // Use streaming stores when alignment permits.
      #ifndef NT
      #define NT 1
      #endif

      #define INL static inline __attribute__((always_inline))

      INL __m256 ld2(const float *a, const float *b) {
          return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(a)), _mm_loadu_ps(b), 1);
      }

      // 8 rows x 4 columns -> 4 vectors.
      INL void tr8x4(__m256 *v, const float *p, size_t s) {
          __m256 a = ld2(p, p + 4 * s), b = ld2(p + s, p + 5 * s);
          __m256 c = ld2(p + 2 * s, p + 6 * s), d = ld2(p + 3 * s, p + 7 * s);
          __m256 e = _mm256_unpacklo_ps(a, b), f = _mm256_unpackhi_ps(a, b);
          __m256 g = _mm256_unpacklo_ps(c, d), h = _mm256_unpackhi_ps(c, d);
          v[0] = _mm256_shuffle_ps(e, g, 0x44);
          v[1] = _mm256_shuffle_ps(e, g, 0xEE);
          v[2] = _mm256_shuffle_ps(f, h, 0x44);
          v[3] = _mm256_shuffle_ps(f, h, 0xEE);
      }

      INL void put(float *p, __m256 a, __m256 b, int nt) {
          if (nt) {
              _mm256_stream_ps(p, a);
              _mm256_stream_ps(p + 8, b);
          } else {
              _mm256_storeu_ps(p, a);
              _mm256_storeu_ps(p + 8, b);
          }
          __asm__ volatile("" ::: "memory"); // keep each line's stores together
      }

      INL void tile(float *o, size_t os, const float *p, size_t ps, int h, int w, int nt) {
      #if MODE == 2
          float buf[TJ * (TI + 16)] __attribute__((aligned(64)));
          for (int i = 0; i < h; i += 8)
              for (int j = 0; j < w; j += 4) {
                  __m256 a[4];
                  tr8x4(a, p + i * ps + j, ps);
      #pragma GCC unroll 4
                  for (int k = 0; k < 4; k++) _mm256_store_ps(buf + (j + k) * (TI + 16) + i, a[k]);
              }
          for (int j = 0; j < w; j++)
              for (int i = 0; i < h; i += 16) {
                  const float *q = buf + j * (TI + 16) + i;
                  put(o + j * os + i, _mm256_load_ps(q), _mm256_load_ps(q + 8), nt);
              }
      #else
      #if MODE == 1
          float buf[TI * (TJ + 16)] __attribute__((aligned(64)));
          for (int i = 0; i < h; i += 4)
              for (int j = 0; j < w; j += 16) {
      #pragma GCC unroll 4
                  for (int k = 0; k < 4; k++) {
                      const float *q = p + (i + k) * ps + j;
                      put(buf + (i + k) * (TJ + 16) + j, _mm256_loadu_ps(q), _mm256_loadu_ps(q + 8), 0);
                  }
              }
          p = buf;
          ps = TJ + 16;
      #endif
          for (int j = 0; j < w; j += 4)
              for (int i = 0; i < h; i += 16) {
                  __m256 a[4], b[4];
                  tr8x4(a, p + i * ps + j, ps);
                  tr8x4(b, p + (i + 8) * ps + j, ps);
      #pragma GCC unroll 4
                  for (int k = 0; k < 4; k++) put(o + (j + k) * os + i, a[k], b[k], nt);
              }
      #endif
      }

      static void edge(float *out, const float *in, size_t R, size_t C, int i0, int i1, int j0, int j1) {
          int j = j0;
          for (; j1 - j >= 4; j += 4) {
              int i = i0;
              for (; i1 - i >= 4; i += 4) {
                  const float *p = in + i * C + j;
                  float *o = out + j * R + i;
                  __m128 a = _mm_loadu_ps(p), b = _mm_loadu_ps(p + C);
                  __m128 c = _mm_loadu_ps(p + 2 * C), d = _mm_loadu_ps(p + 3 * C);
                  _MM_TRANSPOSE4_PS(a, b, c, d);
                  _mm_storeu_ps(o, a);
                  _mm_storeu_ps(o + R, b);
                  _mm_storeu_ps(o + 2 * R, c);
                  _mm_storeu_ps(o + 3 * R, d);
              }
              for (; i < i1; i++)
                  for (int k = 0; k < 4; k++) out[(j + k) * R + i] = in[i * C + j + k];
          }
          for (; j < j1; j++)
              for (int i = i0; i < i1; i++) out[j * R + i] = in[i * C + j];
      }

      void transpose(float *out, const float *in, int rows, int cols) {
          const size_t R = rows, C = cols;
          if (rows < 32 || cols < 32) {
              edge(out, in, R, C, 0, rows, 0, cols);
              return;
          }
          const int i0 = rows % 16 ? 0 : (int)((-(uintptr_t)out & 63) / 4);
          const int j0 = cols % 16 ? 0 : (int)((-(uintptr_t)in & 63) / 4);
          const int i1 = i0 + ((rows - i0) & ~15), j1 = j0 + ((cols - j0) & ~15);
          const int ni = (i1 - i0 + TI - 1) / TI, nj = (j1 - j0 + TJ - 1) / TJ;
          const int nt = NT && rows % 16 == 0;
      #pragma omp parallel if (R * C >= 32768)
          {
      #pragma omp for collapse(2) schedule(static) nowait
              for (int bi = 0; bi < ni; bi++)
                  for (int bj = 0; bj < nj; bj++) {
                      int i = i0 + bi * TI, j = j0 + bj * TJ;
                      int h = i1 - i < TI ? i1 - i : TI;
                      int w = j1 - j < TJ ? j1 - j : TJ;
                      if (nt) tile(out + j * R + i, R, in + i * C + j, C, h, w, 1);
                      else tile(out + j * R + i, R, in + i * C + j, C, h, w, 0);
                      if (bj == 0) edge(out, in, R, C, i, i + h, 0, j0);
                      if (bj == nj - 1) edge(out, in, R, C, i, i + h, j1, cols);
                  }
      #pragma omp for schedule(static) nowait
              for (int j = 0; j < cols; j += 16) {
                  int e = cols - j < 16 ? cols : j + 16;
                  edge(out, in, R, C, 0, i0, j, e);
                  edge(out, in, R, C, i1, rows, j, e);
              }
              _mm_sfence();
          }
      }
      ```

      It takes 0.647 ms. Touching each argument once in that time is 19.4 GB/s; a plain copy of as much data reaches 23 GB/s here.

      The best time in ms at each value of each knob:
      - TI: 16 -> 0.713, 32 -> 0.889, 128 -> 0.77, 256 -> 0.647
      - TJ: 64 -> 0.647, 256 -> 0.713
      - MODE: 0 -> 0.713, 1 -> 0.893, 2 -> 0.647
      - NT: 0 -> 0.713, 1 -> 0.647

      The compiler's remarks:
      line 105: loop vectorized using 8 byte vectors
      line 109: loop vectorized using 8 byte vectors

      ## Tried so far

      ### one_prompt-1, from original
      I replaced the scalar loop with a parallel, cache-line-aligned, tiled AVX transpose, with optional staging buffers to avoid cache-set conflicts and optional streaming stores.
      Outcome: 48 configurations, best 0.647 ms, 10.77x (9.80 to 11.84) against original: confirmed

      ### one_prompt-2, from one_prompt-1
      I double-buffered the tiles so that reading one overlaps with writing the previous one, using a blocked staging layout filled in whole cache lines and optional software prefetch.
      Outcome: 48 configurations, best 0.591 ms, 1.09x (1.00 to 1.19) against one_prompt-1: no confirmed gain


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void transpose(float *out, const float *in, int rows, int cols)`, and give one complete source file.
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
    I pipelined the tiles at a fine grain (eight cache lines read, then eight lines of the previous tile written in address order), with optional row-sequential input prefetch that continues across tile boundaries and output prefetch for the cached-store variant.

    ```c
    #include <immintrin.h>
    #include <stddef.h>
    #include <stdint.h>
    #include <omp.h>

    // Tile height and width; both must be multiples of 16.
    #ifndef TI
    #define TI 128
    #endif
    #ifndef TJ
    #define TJ 128
    #endif
    // Use streaming stores when alignment permits.
    #ifndef NT
    #define NT 1
    #endif
    // Software prefetch.
    #ifndef PF
    #define PF 1
    #endif

    #define BS (TJ * 16 + 16) // floats per staged group of 16 input rows
    #define INL static inline __attribute__((always_inline))

    INL __m256 ld2(const float *a, const float *b) {
        return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(a)), _mm_loadu_ps(b), 1);
    }

    // 8 rows x 4 columns -> 4 vectors, 16 floats apart.
    INL void tr8x4(float *o, const float *p, size_t s) {
        __m256 a = ld2(p, p + 4 * s), b = ld2(p + s, p + 5 * s);
        __m256 c = ld2(p + 2 * s, p + 6 * s), d = ld2(p + 3 * s, p + 7 * s);
        __m256 e = _mm256_unpacklo_ps(a, b), f = _mm256_unpackhi_ps(a, b);
        __m256 g = _mm256_unpacklo_ps(c, d), h = _mm256_unpackhi_ps(c, d);
        _mm256_store_ps(o, _mm256_shuffle_ps(e, g, 0x44));
        _mm256_store_ps(o + 16, _mm256_shuffle_ps(e, g, 0xEE));
        _mm256_store_ps(o + 32, _mm256_shuffle_ps(f, h, 0x44));
        _mm256_store_ps(o + 48, _mm256_shuffle_ps(f, h, 0xEE));
    }

    // Cursor over the staged tile that is being written out.
    typedef struct {
        float *o;
        const float *row, *q;
        size_t i, h;
        int left;
    } Drain;

    INL void drain(Drain *d, size_t R, int nt) {
        if (!d->left) return;
        float *o = d->o + d->i;
        __m256 a = _mm256_load_ps(d->q), b = _mm256_load_ps(d->q + 8);
        if (nt) {
            _mm256_stream_ps(o, a);
            _mm256_stream_ps(o + 8, b);
        } else {
            enum { AHEAD = TI >= 256 ? 2 : 512 / TI };
            if (PF && d->left > AHEAD) __builtin_prefetch(o + AHEAD * R, 1, 3);
            _mm256_storeu_ps(o, a);
            _mm256_storeu_ps(o + 8, b);
        }
        d->q += BS;
        d->i += 16;
        if (d->i == d->h) {
            d->i = 0;
            d->o += R;
            d->row += 16;
            d->q = d->row;
            d->left--;
        }
    }

    // H and W are multiples of 16.
    INL void band(float *out, const float *in, size_t R, size_t C, int H, int W, int nt) {
        float buf[2][TI / 16 * BS] __attribute__((aligned(64)));
        Drain d = {out, buf[0], buf[0], 0, 0, 0};
        int cur = 0;
        for (int ti = 0; ti < H; ti += TI) {
            const int h = H - ti < TI ? H - ti : TI;
            for (int tj = 0; tj < W; tj += TJ) {
                const int w = W - tj < TJ ? W - tj : TJ;
                const float *src = in + ti * C + tj;
                const float *next = src;
                int nw = w;
                if (W - tj > TJ) {
                    next = src + TJ;
                    nw = W - tj - TJ < TJ ? W - tj - TJ : TJ;
                } else if (H - ti > TI) {
                    next = in + (ti + TI) * C;
                    nw = W < TJ ? W : TJ;
                }
                for (int i = 0; i < h; i += 8) {
                    const float *p = src + i * C;
                    float *b = buf[cur] + (i >> 4) * BS + (i & 8);
                    const int inside = i + 16 < h;
                    const float *pf = inside ? p + 16 * C : next + (i + 16 - h) * C;
                    const int pw = inside ? w : nw;
                    int px = 0, pr = 8;
                    for (int j = 0; j < w; j += 16) {
    #pragma GCC unroll 4
                        for (int k = 0; k < 16; k += 4) tr8x4(b + (j + k) * 16, p + j + k, C);
    #pragma GCC unroll 8
                        for (int k = 0; k < 8; k++) {
                            if (PF && pr) {
                                __builtin_prefetch(pf + px, 0, 2);
                                px += 16;
                                if (px == pw) {
                                    px = 0;
                                    pf += C;
                                    pr--;
                                }
                            }
                            drain(&d, R, nt);
                        }
                    }
                }
                while (d.left) drain(&d, R, nt);
                d.o = out + tj * R + ti;
                d.row = d.q = buf[cur];
                d.i = 0;
                d.h = h;
                d.left = w;
                cur ^= 1;
            }
        }
        while (d.left) drain(&d, R, nt);
    }

    static void edge(float *out, const float *in, size_t R, size_t C, int i0, int i1, int j0, int j1) {
        if (i0 >= i1) return;
        int j = j0;
        for (; j1 - j >= 4; j += 4) {
            int i = i0;
            for (; i1 - i >= 4; i += 4) {
                const float *p = in + i * C + j;
                float *o = out + j * R + i;
                __m128 a = _mm_loadu_ps(p), b = _mm_loadu_ps(p + C);
                __m128 c = _mm_loadu_ps(p + 2 * C), d = _mm_loadu_ps(p + 3 * C);
                _MM_TRANSPOSE4_PS(a, b, c, d);
                _mm_storeu_ps(o, a);
                _mm_storeu_ps(o + R, b);
                _mm_storeu_ps(o + 2 * R, c);
                _mm_storeu_ps(o + 3 * R, d);
            }
            for (; i < i1; i++)
                for (int k = 0; k < 4; k++) out[(j + k) * R + i] = in[i * C + j + k];
        }
        for (; j < j1; j++)
            for (int i = i0; i < i1; i++) out[j * R + i] = in[i * C + j];
    }

    void transpose(float *out, const float *in, int rows, int cols) {
        const size_t R = rows, C = cols;
        if (rows < 32 || cols < 32) {
            edge(out, in, R, C, 0, rows, 0, cols);
            return;
        }
        const int i0 = rows % 16 ? 0 : (int)((-(uintptr_t)out & 63) / 4);
        const int j0 = cols % 16 ? 0 : (int)((-(uintptr_t)in & 63) / 4);
        const int n = (rows - i0) / 16, W = (cols - j0) & ~15;
        const int i1 = i0 + n * 16, j1 = j0 + W;
    #pragma omp parallel if (R * C >= 32768)
        {
            const int64_t t = omp_get_thread_num(), T = omp_get_num_threads();
            const int a = i0 + (int)(n * t / T) * 16, b = i0 + (int)(n * (t + 1) / T) * 16;
            if (a < b) {
                float *o = out + j0 * R + a;
                const float *p = in + a * C + j0;
                if (NT && rows % 16 == 0) band(o, p, R, C, b - a, W, 1);
                else band(o, p, R, C, b - a, W, 0);
                if (W != cols)
                    for (int i = a; i < b; i += 16) {
                        edge(out, in, R, C, i, i + 16, 0, j0);
                        edge(out, in, R, C, i, i + 16, j1, cols);
                    }
            }
            if (n * 16 != rows) {
                const int ja = (int)(cols * t / T), jb = (int)(cols * (t + 1) / T);
                for (int j = ja; j < jb; j += 16) {
                    const int e = jb - j < 16 ? jb : j + 16;
                    edge(out, in, R, C, 0, i0, j, e);
                    edge(out, in, R, C, i1, rows, j, e);
                }
            }
            _mm_sfence();
        }
    }
    ```

    ```json
    {"knobs": {"TI": [32, 64, 128, 256], "TJ": [64, 128, 256, 1024], "NT": [0, 1], "PF": [0, 1]}, "restrictions": ["TI * TJ >= 4096", "TI * TJ <= 32768"]}
    ```
  model: command:relay
  seconds: 186.38580016500055
