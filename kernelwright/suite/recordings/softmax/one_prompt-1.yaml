version: 1
ended: 1798209863.7170546
request:
  place:
    kernel: softmax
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

      It is timed with out[1024 x 1024], x[1024 x 1024], rows=1024, cols=1024.
      The original takes 11.8 ms.
      This is the original:

      ```c
      // The softmax of each row.
      #include <math.h>

      void softmax(float *out, const float *x, int rows, int cols) {
          for (int i = 0; i < rows; i++) {
              float largest = -INFINITY, sum = 0;
              for (int j = 0; j < cols; j++) largest = fmaxf(largest, x[i * cols + j]);
              for (int j = 0; j < cols; j++) {
                  out[i * cols + j] = expf(x[i * cols + j] - largest);
                  sum += out[i * cols + j];
              }
              for (int j = 0; j < cols; j++) out[i * cols + j] /= sum;
          }
      }
      ```

      It takes 11.8 ms. Touching each argument once in that time is 0.709 GB/s; a plain copy of as much data reaches 29.5 GB/s here.

      The compiler's remarks:
      line 12: loop vectorized using 32 byte vectors

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void softmax(float *out, const float *x, int rows, int cols)`, and give one complete source file.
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
    I split the rows across threads and used an AVX2 polynomial exp (with an underflow-safe path) in one pipelined loop that also finds the next row's range and normalizes the previous row.

    ```c
    // The softmax of each row.
    #include <math.h>
    #include <stddef.h>
    #include <immintrin.h>
    #include <omp.h>

    #ifndef UNROLL
    #define UNROLL 4
    #endif
    #ifndef FUSE
    #define FUSE 1
    #endif
    #ifndef PF
    #define PF 0
    #endif

    #define INL static inline __attribute__((always_inline))
    #define S(v) _mm256_set1_ps(v)
    #define LD _mm256_loadu_ps
    #define ST _mm256_storeu_ps
    #define EACH _Pragma("GCC unroll 8") for (int u = 0; u < UNROLL; u++)
    #define REDUCE(name, op)                                                       \
        INL float name(__m256 v) {                                                 \
            __m128 a = op(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1)); \
            a = op(a, _mm_movehl_ps(a, a));                                        \
            return _mm_cvtss_f32(op(a, _mm_movehdup_ps(a)));                       \
        }
    REDUCE(hmax, _mm_max_ps)
    REDUCE(hmin, _mm_min_ps)
    REDUCE(hsum, _mm_add_ps)

    // exp of k vectors in place; "safe" handles underflow and -inf.
    INL void vexp(__m256 *d, const int k, const int safe) {
        const __m256 magic = S(12582912.0f + (safe ? 191.0f : 127.0f));
        __m256 s[UNROLL], p[UNROLL];
        EACH if (u < k) {
            if (safe) d[u] = _mm256_max_ps(S(-104.0f), d[u]);
            __m256 n = _mm256_fmadd_ps(d[u], S(0x1.715476p+0f), magic);
            s[u] = _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(n), 23));
            n = _mm256_sub_ps(n, magic);
            d[u] = _mm256_fmadd_ps(n, S(-0x1.62E430p-1f), d[u]);
            d[u] = _mm256_fmadd_ps(n, S(0x1.05C610p-29f), d[u]);
        }
        EACH if (u < k) p[u] = _mm256_fmadd_ps(d[u], S(0x1.0F9F9Cp-7f), S(0x1.573A1Ap-5f));
        EACH if (u < k) p[u] = _mm256_fmadd_ps(p[u], d[u], S(0x1.555A80p-3f));
        EACH if (u < k) p[u] = _mm256_fmadd_ps(p[u], d[u], S(0x1.FFFDC6p-2f));
        EACH if (u < k) p[u] = _mm256_fmadd_ps(p[u], d[u], S(0x1.FFFFF6p-1f));
        EACH if (u < k) {
            d[u] = _mm256_fmadd_ps(_mm256_mul_ps(d[u], s[u]), p[u], s[u]);
            if (safe) d[u] = _mm256_mul_ps(d[u], S(0x1p-64f));
        }
    }

    INL void scale(float *o, ptrdiff_t j, ptrdiff_t n, float f) {
        #pragma GCC unroll 4
        for (; j + 8 <= n; j += 8) ST(o + j, _mm256_mul_ps(LD(o + j), S(f)));
        for (; j < n; j++) o[j] *= f;
    }

    // Writes exp(x - *hi) to o, leaves the range of nx in hi and lo, optionally
    // scales the previous row by f, and returns the sum. Needs n >= 8.
    INL float row(float *o, const float *x, const float *nx, ptrdiff_t n,
                  float *hi, float *lo, float f, const int prev, const int safe) {
        const __m256 m = S(*hi);
        __m256 mx = LD(nx + n - 8), mn = mx, sum = _mm256_setzero_ps();
        __m256 d[UNROLL];
        float *po = prev ? o - n : o;
        ptrdiff_t j = 0;
        for (; j + 8 * UNROLL <= n; j += 8 * UNROLL) {
            EACH d[u] = _mm256_sub_ps(LD(x + j + 8 * u), m);
    #if PF
            EACH if (!(u & 1)) {
                __builtin_prefetch((const void *)((size_t)(nx + j) + 32 * u + PF), 0, 3);
                __builtin_prefetch((const void *)((size_t)(o + j) + 32 * u + PF), 0, 3);
            }
    #endif
            __m256 a = LD(nx + j), b = a;
            EACH if (u) {
                __m256 v = LD(nx + j + 8 * u);
                a = _mm256_max_ps(a, v);
                b = _mm256_min_ps(b, v);
            }
            mx = _mm256_max_ps(mx, a);
            mn = _mm256_min_ps(mn, b);
            if (prev) {
                EACH ST(po + j + 8 * u, _mm256_mul_ps(LD(po + j + 8 * u), S(f)));
            }
            vexp(d, UNROLL, safe);
            EACH ST(o + j + 8 * u, d[u]);
            __m256 t = d[0];
            EACH if (u) t = _mm256_add_ps(t, d[u]);
            sum = _mm256_add_ps(sum, t);
        }
        if (prev) scale(po, j, n, f);
        for (; j < n; j += 8) {
            ptrdiff_t q = j + 8 <= n ? j : n - 8;
            __m256 v = LD(nx + q);
            mx = _mm256_max_ps(mx, v);
            mn = _mm256_min_ps(mn, v);
            d[0] = _mm256_sub_ps(LD(x + q), m);
            vexp(d, 1, safe);
            ST(o + q, d[0]);
            __m256i keep = _mm256_cmpgt_epi32(_mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8),
                                              _mm256_set1_epi32((int)(j - q)));
            sum = _mm256_add_ps(sum, _mm256_and_ps(d[0], _mm256_castsi256_ps(keep)));
        }
        *hi = hmax(mx);
        *lo = hmin(mn);
        return hsum(sum);
    }

    static void block(float *o, const float *x, ptrdiff_t rows, ptrdiff_t n) {
        if (rows <= 0) return;
        if (n < 32) {
            for (ptrdiff_t i = 0; i < rows; i++, o += n, x += n) {
                float m = -INFINITY, sum = 0;
                for (int j = 0; j < n; j++) m = x[j] > m ? x[j] : m;
                for (int j = 0; j < n; j++) {
                    o[j] = expf(x[j] - m);
                    sum += o[j];
                }
                for (int j = 0; j < n; j++) o[j] /= sum;
            }
            return;
        }
        __m256 mx = LD(x + n - 8), mn = mx;
        for (ptrdiff_t j = 0; j + 8 <= n; j += 8) {
            mx = _mm256_max_ps(mx, LD(x + j));
            mn = _mm256_min_ps(mn, LD(x + j));
        }
        float hi = hmax(mx), lo = hmin(mn), f = 1;
        for (ptrdiff_t i = 0; i < rows; i++, o += n, x += n) {
            const float *nx = i + 1 < rows ? x + n : x;
            float sum;
            if (hi - lo < 80.0f) {
                if (FUSE && i) sum = row(o, x, nx, n, &hi, &lo, f, 1, 0);
                else sum = row(o, x, nx, n, &hi, &lo, f, 0, 0);
            } else {
                if (FUSE && i) sum = row(o, x, nx, n, &hi, &lo, f, 1, 1);
                else sum = row(o, x, nx, n, &hi, &lo, f, 0, 1);
            }
            f = 1.0f / sum;
            if (!FUSE || i + 1 == rows) scale(o, 0, n, f);
        }
    }

    void softmax(float *out, const float *x, int rows, int cols) {
        if (rows <= 0 || cols <= 0) return;
        #pragma omp parallel if (rows > 1 && (ptrdiff_t)rows * cols >= 16384)
        {
            ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
            ptrdiff_t a = rows * t / nt, b = rows * (t + 1) / nt;
            block(out + a * cols, x + a * cols, b - a, cols);
        }
    }
    ```

    ```json
    {"knobs": {"UNROLL": [2, 3, 4, 6, 8], "FUSE": [0, 1], "PF": [0, 512, 2048]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 268.3110514130003
