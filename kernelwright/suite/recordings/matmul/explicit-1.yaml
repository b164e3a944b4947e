version: 1
ended: 1798209191.7941625
request:
  place:
    kernel: matmul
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

      It is timed with c[512 x 512], a[512 x 512], b[512 x 512], n=512.
      The original takes 303 ms.
      This is the original:

      ```c
      // Row-major c = a b, for square matrices.
      void matmul(float *c, const float *a, const float *b, int n) {
          for (int i = 0; i < n; i++)
              for (int j = 0; j < n; j++) {
                  float sum = 0;
                  for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
                  c[i * n + j] = sum;
              }
      }
      ```

      It takes 303 ms. Touching each argument once in that time is 0.0104 GB/s; a plain copy of as much data reaches 15.2 GB/s here.

      The compiler's remarks:
      line 6: loop vectorized using 8 byte vectors

      ## Task

      Order and tile the loops so that memory is read in sequence and reused from the caches.

      ## Rules

      - Keep the entry point `void matmul(float *c, const float *a, const float *b, int n)`, and give one complete source file.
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
    I tiled the product so that each thread packs a KC x NC block of b into sequential, L2-resident panels and sweeps them with a 6x16 AVX2/FMA register kernel while the current rows of a stay in L1.

    ```c
    #include <immintrin.h>
    #include <stddef.h>
    #include <stdlib.h>

    #ifndef KC
    #define KC 512
    #endif
    #ifndef NC
    #define NC 128 /* multiple of 16 */
    #endif
    #ifndef MR
    #define MR 6 /* 1..6 */
    #endif
    #ifndef UNROLL
    #define UNROLL 4
    #endif

    #define PRAGMA_(x) _Pragma(#x)
    #define UNROLL_BY(x) PRAGMA_(GCC unroll x)
    #define ROWS(F) F(0) F(1) F(2) F(3) F(4) F(5)

    static inline void put_row(float *c, __m256 lo, __m256 hi, int w, int add) {
        if (__builtin_expect(w >= 16, 1)) {
            if (add) {
                lo = _mm256_add_ps(lo, _mm256_loadu_ps(c));
                hi = _mm256_add_ps(hi, _mm256_loadu_ps(c + 8));
            }
            _mm256_storeu_ps(c, lo);
            _mm256_storeu_ps(c + 8, hi);
        } else {
            float t[16];
            _mm256_storeu_ps(t, lo);
            _mm256_storeu_ps(t + 8, hi);
            for (int j = 0; j < w; j++) c[j] = add ? c[j] + t[j] : t[j];
        }
    }

    #define INIT(r)                                        \
        __m256 lo##r = _mm256_setzero_ps(), hi##r = lo##r; \
        if (r < m) __builtin_prefetch(c + r * n + j + (w < 16 ? w - 1 : 15), 1);
    #define STEP(r)                                  \
        if (r < m) {                                 \
            __m256 x = _mm256_set1_ps(a[r * n + k]); \
            lo##r = _mm256_fmadd_ps(x, b0, lo##r);   \
            hi##r = _mm256_fmadd_ps(x, b1, hi##r);   \
        }
    #define SAVE(r) \
        if (r < m) put_row(c + r * n + j, lo##r, hi##r, w, add);

    /* m rows of a times one packed block of b; m is a compile-time constant. */
    static inline __attribute__((always_inline)) void
    strip(const int m, float *c, const float *a, const float *pack, size_t n,
          int kc, int nc, int add) {
        for (int j = 0; j < nc; j += 16) {
            const float *p = pack + (size_t)j * kc;
            const int w = nc - j;
            ROWS(INIT)
            UNROLL_BY(UNROLL)
            for (size_t k = 0; k < (size_t)kc; k++) {
                __m256 b0 = _mm256_load_ps(p);
                __m256 b1 = _mm256_load_ps(p + 8);
                p += 16;
                ROWS(STEP)
            }
            ROWS(SAVE)
        }
    }

    static __attribute__((noinline)) void
    block(float *c, const float *a, const float *pack, size_t n, int kc, int nc,
          int add) {
        size_t i = 0;
        for (; i + MR <= n; i += MR)
            strip(MR, c + i * n, a + i * n, pack, n, kc, nc, add);
        for (; i + 2 <= n; i += 2)
            strip(2, c + i * n, a + i * n, pack, n, kc, nc, add);
        if (i < n) strip(1, c + i * n, a + i * n, pack, n, kc, nc, add);
    }

    /* Copy a kc x nc block of b into zero-padded panels 16 columns wide. */
    static void pack_b(float *pack, const float *b, size_t n, int kc, int nc) {
        for (int k0 = 0; k0 < kc; k0 += 8) {
            const int k1 = k0 + 8 < kc ? k0 + 8 : kc;
            for (int j = 0; j < nc; j += 16) {
                const int w = nc - j;
                for (int k = k0; k < k1; k++) {
                    const float *s = b + k * n + j;
                    float *d = pack + (size_t)j * kc + (size_t)k * 16;
                    if (w >= 16) {
                        _mm256_store_ps(d, _mm256_loadu_ps(s));
                        _mm256_store_ps(d + 8, _mm256_loadu_ps(s + 8));
                    } else {
                        for (int t = 0; t < w; t++) d[t] = s[t];
                        for (int t = w; t < 16; t++) d[t] = 0.0f;
                    }
                }
            }
        }
    }

    void matmul(float *c, const float *a, const float *b, int n) {
        if (n <= 0) return;
        const size_t ld = (size_t)n;
    #pragma omp parallel if (n > NC)
        {
            void *raw = malloc(sizeof(float) * KC * NC + 64);
            float *pack = (float *)(((size_t)raw + 63) & ~(size_t)63);
    #pragma omp for schedule(static) nowait
            for (int j = 0; j < n; j += NC) {
                const int nc = n - j < NC ? n - j : NC;
                if (raw) {
                    for (int k = 0; k < n; k += KC) {
                        const int kc = n - k < KC ? n - k : KC;
                        pack_b(pack, b + k * ld + j, ld, kc, nc);
                        block(c + j, a + k, pack, ld, kc, nc, k > 0);
                    }
                } else { /* out of memory: no packing */
                    for (size_t i = 0; i < ld; i++)
                        for (int t = j; t < j + nc; t++) {
                            float sum = 0;
                            for (size_t k = 0; k < ld; k++)
                                sum += a[i * ld + k] * b[k * ld + t];
                            c[i * ld + t] = sum;
                        }
                }
            }
            free(raw);
        }
    }
    ```

    ```json
    {"knobs": {"KC": [128, 256, 512], "NC": [64, 128, 256], "MR": [4, 6], "UNROLL": [1, 2, 4]}, "restrictions": ["KC * NC <= 65536"]}
    ```
  model: command:relay
  seconds: 424.41322950999984
