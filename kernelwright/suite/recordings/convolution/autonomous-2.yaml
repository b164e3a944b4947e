version: 1
ended: 1798209565.1419017
request:
  place:
    kernel: convolution
    stage: autonomous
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
      The original takes 64.4 ms.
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

      It takes 64.4 ms. Touching each argument once in that time is 0.0738 GB/s; a plain copy of as much data reaches 27.3 GB/s here.

      The compiler's remarks:
      line 7: loop vectorized using 32 byte vectors

      ## Task

      This is your plan so far:

      ```text
      **What limits it now**

      The kernel is limited by latency and loop overhead, not memory. It does 28.9 M multiply-adds in 64.4 ms, about 0.9 GFLOP/s, on one thread. Each output is one serial chain of 49 additions, which the compiler may not reorder. The reported vectorization is of the tap loop, whose 7 iterations never fill an 8-wide vector, and the runtime `size` prevents complete unrolling.

      The 4.8 MB of data fits in L3 and can be moved in about 0.17 ms. The real floor is FMA throughput: 3.6 M AVX2 FMAs at 2 per cycle is about 0.55 ms on one core, or 0.28 ms if the two threads are separate cores.

      **Steps**

      1. **Vectorize across output columns, with a register tile and both threads.**
         - Add a `size == 7` path using AVX2/FMA intrinsics. Compute 4 rows x 24 columns per tile: 12 accumulators, 3 image vectors and 1 broadcast tap fill the 16 registers.
         - Keep the filter column loop `v` rolled (`#pragma GCC unroll 1`), so GCC does not hoist the 49 broadcasts and spill. Inside it, fully unroll the tile's 10 input rows. Load each row's 3 vectors once, unaligned, and apply them to every output row they contribute to.
         - That gives 84 FMAs per 30 image loads and 28 broadcasts, so unaligned loads no longer dominate. Store each output once, with ordinary stores. Only the summation order changes.
         - Use `restrict` and one `omp parallel for schedule(static)` over the 4-row bands, sweeping each left to right. 768 divides evenly by 4 and 24. Keep a general path for other sizes and leftover rows and columns.
         - Expected: about 0.35-0.5 ms, or 0.6-0.8 ms if the threads share a core.

      2. **Tune the tile and remove spills.** Check that the accumulators stay in registers and that image loads are not repeated as FMA memory operands. If they do not, pin the loaded values with an empty `asm` register constraint. If loads still limit it, switch to 8 rows x 8 columns with one filter column's 7 taps held in registers, which needs only 21 loads per 56 FMAs. Expected: 5-15%.

      3. **Prefetch the next band.** A band's 10 input rows (31 KB) plus its output exceed L1, and the new rows arrive from L3 as several short streams. In each tile, prefetch the same columns of the next band's new input rows and output rows, outside the `v` loop. Expected: 0-10%; keep it only if it measures faster.
      ```

      3 rewrites are left, this one included. Revise the plan in the light of the measurements, and carry out its first step.

      ## Rules

      - Keep the entry point `void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size)`, and give one complete source file.
      - Every argument must end as the original leaves it, for every size from 1 up (odd and non-square too) and any data. Outputs may hold junk on entry. Float sums may be reordered, but the error must stay within a few times the original's own rounding error, for small results too.
      - Arrays are aligned only to their element size, and nothing outside them may be read or written. No two overlap.
      - No data races, and no state kept between launches.
      - OpenMP and this processor's intrinsics are available. Any number of threads must work. Link nothing but the C library and libm.
      - Make each choice that is worth measuring (tile sizes, unrolling, variants) a knob: a macro with a default, `#ifndef NAME` / `#define NAME value` / `#endif`. We sweep the knobs. Every combination must be right, unless a restriction rules it out.

      ## Reply

      Give the revised plan as a numbered list, with the step that you carry out first.
      Then give the source in one fenced code block, and last the values to try, at most 48 combinations, like this:

      ```json
      {"knobs": {"TILE": [16, 32, 64], "UNROLL": [1, 4]}, "restrictions": ["TILE % UNROLL == 0"]}
      ```
  parent: original
reply:
  text: |
    The only measurement so far is the original's, so the diagnosis stands: it is latency-bound, and the floor is FMA throughput. With three rewrites left, I moved the tile shapes and prefetching into the first sweep. This code has not been compiled or timed.

    1. **Vectorize across output columns with a register tile, on both threads (carried out here).**
       - The `size == 7` path computes `TR` rows x `TV` vectors per tile, with the filter column loop kept rolled.
       - Each image vector is loaded once per filter column and applied to every output row that needs it.
       - `HOLD` chooses between keeping the live taps in registers and broadcasting them again for each input row.
       - `PF` optionally prefetches the next band's input and output.
       - Other sizes and leftover rows use a general vectorized path.
       - Expected: 0.35-0.5 ms, or 0.6-0.8 ms if the threads share a core.
    2. **Tune the winning tile.** Remove any spills, try unrolling the filter column loop, and adjust the prefetch distance and work split.
    3. **If it is at the FMA limit, reduce the arithmetic.** Try a two-output fast FIR step along the rows, and keep it only if it is faster and stays within the error bound.

    ```c
    #include <immintrin.h>
    #include <stddef.h>

    #ifndef TR
    #define TR 4 /* output rows per tile */
    #endif
    #ifndef TV
    #define TV 3 /* 8-float vectors per tile row */
    #endif
    #ifndef HOLD
    #define HOLD 0 /* 1: keep live taps in registers; 0: broadcast them again */
    #endif
    #ifndef PF
    #define PF 0 /* 1: prefetch the next band */
    #endif

    #define TW (8 * TV)
    #define UNROLL _Pragma("GCC unroll 32")
    #define PIN(x) __asm__ volatile("" : "+x"(x))

    static inline __attribute__((always_inline)) void
    tile7(float *restrict out, const float *restrict img, const float *restrict f,
          ptrdiff_t cols, ptrdiff_t w) {
        __m256 acc[TR][TV];
        UNROLL
        for (int a = 0; a < TR; a++) {
            UNROLL
            for (int c = 0; c < TV; c++) acc[a][c] = _mm256_setzero_ps();
        }

    #pragma GCC unroll 1
        for (int v = 0; v < 7; v++) {
            const float *p = img + v;
            const float *fp = f + v;
    #if HOLD
            __m256 tap[7];
            __asm__ volatile("" : "+r"(fp));
    #endif
            UNROLL
            for (int r = 0; r < TR + 6; r++) {
                /* Walk one pointer instead of keeping an address for every row. */
                __asm__ volatile("" : "+r"(p));
    #if HOLD
                if (r < 7) tap[r] = _mm256_set1_ps(fp[r * 7]);
                UNROLL
                for (int c = 0; c < TV; c++) {
                    __m256 x = _mm256_loadu_ps(p + 8 * c);
                    PIN(x);
                    UNROLL
                    for (int a = 0; a < TR; a++) {
                        const int u = r - a;
                        if (u >= 0 && u < 7) {
                            __m256 s = _mm256_fmadd_ps(x, tap[u], acc[a][c]);
                            PIN(s);
                            acc[a][c] = s;
                        }
                    }
                }
    #else
                /* Stop the compiler from keeping (and spilling) the broadcasts. */
                __asm__ volatile("" : "+r"(fp));
                __m256 x[TV];
                UNROLL
                for (int c = 0; c < TV; c++) {
                    __m256 y = _mm256_loadu_ps(p + 8 * c);
                    PIN(y);
                    x[c] = y;
                }
                UNROLL
                for (int a = 0; a < TR; a++) {
                    const int u = r - a;
                    if (u >= 0 && u < 7) {
                        const __m256 t = _mm256_set1_ps(fp[u * 7]);
                        UNROLL
                        for (int c = 0; c < TV; c++) {
                            __m256 s = _mm256_fmadd_ps(x[c], t, acc[a][c]);
                            PIN(s);
                            acc[a][c] = s;
                        }
                    }
                }
    #endif
                if (r < TR + 5) p += w;
            }
        }

        UNROLL
        for (int a = 0; a < TR; a++) {
            UNROLL
            for (int c = 0; c < TV; c++)
                _mm256_storeu_ps(out + a * cols + 8 * c, acc[a][c]);
        }
    }

    /* TR output rows; needs cols >= TW. `more`: a full band follows this one. */
    static __attribute__((noinline)) void
    band7(float *restrict out, const float *restrict img, const float *restrict f,
          ptrdiff_t cols, int more) {
        const ptrdiff_t w = cols + 6;
        (void)more;
        for (ptrdiff_t j0 = 0; j0 < cols; j0 += TW) {
            /* The last tile may overlap the previous one, within the same thread. */
            const ptrdiff_t j = j0 + TW <= cols ? j0 : cols - TW;
    #if PF
            if (more) {
                /* The next band's new rows are contiguous: fetch them linearly. */
                const float *pi = img + (TR + 6) * w + j * TR;
                const float *po = out + TR * cols + j * TR;
                UNROLL
                for (int k = 0; k < TR * TW; k += 16) {
                    __builtin_prefetch(pi + k, 0, 2);
                    __builtin_prefetch(po + k, 0, 2);
                }
            }
    #endif
            tile7(out + j, img + j, f, cols, w);
        }
    }

    /* One output row, for any filter size and width. */
    static void row_any(float *restrict out, const float *restrict img,
                        const float *restrict f, ptrdiff_t cols, ptrdiff_t size) {
        const ptrdiff_t w = cols + size - 1;
        ptrdiff_t j = 0;
        for (; j + 64 <= cols; j += 64) {
            __m256 s[8];
            UNROLL
            for (int c = 0; c < 8; c++) s[c] = _mm256_setzero_ps();
            for (ptrdiff_t u = 0; u < size; u++)
                for (ptrdiff_t v = 0; v < size; v++) {
                    const __m256 t = _mm256_set1_ps(f[u * size + v]);
                    const float *p = img + u * w + j + v;
                    UNROLL
                    for (int c = 0; c < 8; c++)
                        s[c] = _mm256_fmadd_ps(_mm256_loadu_ps(p + 8 * c), t, s[c]);
                }
            UNROLL
            for (int c = 0; c < 8; c++) _mm256_storeu_ps(out + j + 8 * c, s[c]);
        }
        for (; j + 8 <= cols; j += 8) {
            __m256 s = _mm256_setzero_ps();
            for (ptrdiff_t u = 0; u < size; u++)
                for (ptrdiff_t v = 0; v < size; v++)
                    s = _mm256_fmadd_ps(_mm256_loadu_ps(img + u * w + j + v),
                                        _mm256_set1_ps(f[u * size + v]), s);
            _mm256_storeu_ps(out + j, s);
        }
        for (; j < cols; j++) {
            float s = 0;
            for (ptrdiff_t u = 0; u < size; u++)
                for (ptrdiff_t v = 0; v < size; v++)
                    s += img[u * w + j + v] * f[u * size + v];
            out[j] = s;
        }
    }

    void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
        if (rows <= 0 || cols <= 0) return;
        const ptrdiff_t n = cols, w = n + size - 1;
        const int fast = size == 7 && cols >= TW;
        const int bands = (rows - 1) / TR + 1;

    #pragma omp parallel for schedule(static)
        for (int b = 0; b < bands; b++) {
            const ptrdiff_t i = (ptrdiff_t)b * TR;
            if (fast && i + TR <= rows) {
                band7(out + i * n, image + i * w, filter, n, i + 2 * TR <= rows);
            } else {
                for (ptrdiff_t k = i; k < i + TR && k < rows; k++)
                    row_any(out + k * n, image + k * w, filter, n, size);
            }
        }
    }
    ```

    ```json
    {"knobs": {"TR": [3, 4, 5, 6, 8], "TV": [1, 2, 3, 4], "HOLD": [0, 1], "PF": [0, 1]}, "restrictions": ["TR * TV >= 8", "TR * TV <= 12"]}
    ```
  model: command:relay
  seconds: 225.4012763669998
