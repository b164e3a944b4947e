version: 1
ended: 1798209444.3578994
request:
  place:
    kernel: matmul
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

      It is timed with c[512 x 512], a[512 x 512], b[512 x 512], n=512.
      The original takes 386 ms.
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

      It takes 386 ms. Touching each argument once in that time is 0.00814 GB/s; a plain copy of as much data reaches 21.3 GB/s here.

      The compiler's remarks:
      line 6: loop vectorized using 8 byte vectors

      ## Task

      This is your plan so far:

      ```text
      **What limits it now:** cache-miss latency on `b`, not memory bandwidth. The inner loop walks down a column with a 2048-byte stride. It uses 4 bytes of each 64-byte line, and the column maps to only 2 L1 sets and a few L2 sets, so lines are evicted before reuse and most loads go to L3. Behind that, `sum` is one serial dependency chain, there is no useful SIMD, and only one thread runs.

      The kernel does 268 MFLOP at 0.7 GFLOP/s. All 3 MB of data fits in L3, so it should be FMA-bound: roughly 100 GFLOP/s per core, or about 2.7 ms on one core and 1.4 ms on two. The times below are estimates.

      1. **Register-tiled AVX2/FMA microkernel with packed B (about 3-3.5 ms).**
         - Hold a 6x16 tile of `c` in 12 named ymm accumulators. For each k, do 2 loads of B, 6 broadcasts of A and 12 FMAs. That uses 15 registers with no spills. Unroll k by 4.
         - Pack B into 64-byte-aligned, contiguous k x 16 panels, which removes the stride conflicts. Read A in place, as 6 sequential rows.
         - Block with KC = 512 and NC = 128, so the 256 KB packed block stays in L2. For each block, loop over row strips outside and B panels inside, reusing the 12 KB strip of A across 8 panels.
         - Store on the first k block and accumulate on later ones. At n = 512, `c` is written once and needs no zeroing. Each element is still summed in k order.
         - Cover 512 rows as 84 x 6 + 2 x 4 with a 4x16 variant. For general n, zero-pad the last panel and handle partial tiles through a small temporary. Use unaligned accesses on the arguments.

      2. **Use both threads (about 1.5-1.8 ms if they are separate cores, little gain if they are SMT siblings).**
         - Use one OpenMP parallel region and split the NC column blocks statically, giving each thread 256 columns.
         - Each thread packs its own B blocks into a private, fixed-size aligned buffer. This needs no per-call allocation, duplicated packing or intermediate barriers.
         - Stay serial for small n.

      3. **Tune cache use and packing (perhaps 5-10%; keep only if it measures faster).**
         - Pack each A strip into a contiguous k x 6 buffer on first use, so its rows no longer compete for the same L1 sets.
         - Use KC = 256 and NC = 256. Each thread then packs each part of A only once, the 6 KB strip stays in L1 while a 16 KB B panel streams past, and the B block is still 256 KB.
         - Prefetch the `c` tile before the k loop, and spread prefetches of the next A strip over the panel loop.
      ```

      3 rewrites are left, this one included. Revise the plan in the light of the measurements, and carry out its first step.

      ## Rules

      - Keep the entry point `void matmul(float *c, const float *a, const float *b, int n)`, and give one complete source file.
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
    The only measurement so far is the original's 386 ms, which fits the diagnosis of strided misses on `b` and a serial sum. With three rewrites left, I am merging threading into the first step and exposing the blocking choices as knobs. The code below has not been compiled or timed.

    1. **Packed 6x16 AVX2/FMA microkernel on both threads (carried out here; estimated 1.5-3 ms).**
       - Keep the tile in 12 accumulators, with shorter variants for leftover rows and a temporary for partial columns.
       - Give each thread its own column blocks, packed into a private aligned buffer, with no intermediate barriers.
       - Pad the panels by one cache line to avoid set conflicts while packing, and prefetch the `c` tile.
       - Sweep KC, NC, unrolling, copying the A strip, and prefetching the next A strip.
    2. **Tune packing and the work split from the sweep.** Try interleaved A packing, packing B on first use, and splitting by rows instead of columns.
    3. **Polish the inner loop if it is still well below FMA peak.** Try a 4x24 tile, B prefetching and hand scheduling.

    ```c
    #include <immintrin.h>
    #include <stddef.h>
    #include <string.h>

    #ifndef KC
    #define KC 256
    #endif
    #ifndef NC
    #define NC 256
    #endif
    #ifndef UNROLL
    #define UNROLL 4
    #endif
    #ifndef COPY_A
    #define COPY_A 0
    #endif
    #ifndef PREFETCH_A
    #define PREFETCH_A 1
    #endif

    #define PANEL (KC * 16 + 16) /* floats between packed B panels */
    #define LDA (KC + 16)        /* row stride of the copied A strip */

    #define PRAGMA_(x) _Pragma(#x)
    #define UNROLL_BY(n) PRAGMA_(GCC unroll n)
    #define ROWS(F) F(0) F(1) F(2) F(3) F(4) F(5)

    #define ROW_INIT(r)                                                   \
        __m256 lo##r = _mm256_setzero_ps(), hi##r = _mm256_setzero_ps();  \
        if (r < mr) {                                                     \
            __builtin_prefetch(c + r * ldc, 1, 3);                        \
            __builtin_prefetch(c + r * ldc + 15, 1, 3);                   \
        }

    #define ROW_FMA(r)                                                    \
        if (r < mr) {                                                     \
            __m256 x = _mm256_set1_ps(a[r * lda]);                        \
            lo##r = _mm256_fmadd_ps(x, b0, lo##r);                        \
            hi##r = _mm256_fmadd_ps(x, b1, hi##r);                        \
        }

    #define ROW_ADD(r)                                                      \
        if (r < mr) {                                                       \
            lo##r = _mm256_add_ps(lo##r, _mm256_loadu_ps(c + r * ldc));     \
            hi##r = _mm256_add_ps(hi##r, _mm256_loadu_ps(c + r * ldc + 8)); \
        }

    #define ROW_STORE(r)                                                  \
        if (r < mr) {                                                     \
            _mm256_storeu_ps(c + r * ldc, lo##r);                         \
            _mm256_storeu_ps(c + r * ldc + 8, hi##r);                     \
        }

    /* One mr x 16 tile; mr is a constant after inlining. */
    static inline __attribute__((always_inline)) void
    tile(const int mr, float *c, ptrdiff_t ldc, const float *a, ptrdiff_t lda,
         const float *b, int kc, int add) {
        ROWS(ROW_INIT)
        const float *end = b + (ptrdiff_t)kc * 16;
        UNROLL_BY(UNROLL)
        for (; b != end; b += 16, a++) {
            __m256 b0 = _mm256_load_ps(b);
            __m256 b1 = _mm256_load_ps(b + 8);
            ROWS(ROW_FMA)
        }
        if (add) {
            ROWS(ROW_ADD)
        }
        ROWS(ROW_STORE)
    }

    typedef void (*kernel_fn)(float *, ptrdiff_t, const float *, ptrdiff_t,
                              const float *, int, int);

    #define KERNEL(m)                                                     \
        static __attribute__((noinline)) void kernel##m(                  \
            float *c, ptrdiff_t ldc, const float *a, ptrdiff_t lda,       \
            const float *b, int kc, int add) {                            \
            tile(m, c, ldc, a, COPY_A ? LDA : lda, b, kc, add);           \
        }
    KERNEL(1)
    KERNEL(2)
    KERNEL(3)
    KERNEL(4)
    KERNEL(5)
    KERNEL(6)

    static const kernel_fn kernels[6] = {kernel1, kernel2, kernel3,
                                         kernel4, kernel5, kernel6};

    static void pack_b(float *dst, const float *b, ptrdiff_t ld, int kc, int nc) {
        const int full = nc / 16, rest = nc % 16;
        for (int k = 0; k < kc; k++) {
            const float *s = b + k * ld;
            float *d = dst + k * 16;
            for (int p = 0; p < full; p++) {
                _mm256_store_ps(d + p * PANEL, _mm256_loadu_ps(s + p * 16));
                _mm256_store_ps(d + p * PANEL + 8, _mm256_loadu_ps(s + p * 16 + 8));
            }
            if (rest) {
                d += full * PANEL;
                _mm256_store_ps(d, _mm256_setzero_ps());
                _mm256_store_ps(d + 8, _mm256_setzero_ps());
                memcpy(d, s + full * 16, (size_t)rest * sizeof(float));
            }
        }
    }

    /* Computes nc columns of c; c and b point at the first of those columns. */
    static void column_block(float *c, const float *a, const float *b, int n, int nc) {
        float bp[(NC / 16) * PANEL] __attribute__((aligned(64)));
        float tmp[6 * 16] __attribute__((aligned(64)));
    #if COPY_A
        float ap[6 * LDA] __attribute__((aligned(64)));
    #endif
        const ptrdiff_t ld = n;
        const int panels = (nc + 15) / 16;

        for (int k0 = 0; k0 < n; k0 += KC) {
            const int kc = n - k0 < KC ? n - k0 : KC;
            const int add = k0 > 0;
            pack_b(bp, b + k0 * ld, ld, kc, nc);
    #if PREFETCH_A
            const int lines = (kc + 15) / 16;
            const int per_panel = (lines + panels - 1) / panels;
    #endif
            for (int i = 0; i < n;) {
                const int left = n - i;
                const int mr = left == 8 ? 4 : left < 6 ? left : 6;
                const kernel_fn kernel = kernels[mr - 1];
                const float *src = a + i * ld + k0;
    #if COPY_A
                for (int r = 0; r < mr; r++)
                    memcpy(ap + r * LDA, src + r * ld, (size_t)kc * sizeof(float));
                const float *strip = ap;
    #else
                const float *strip = src;
    #endif
                for (int p = 0; p < panels; p++) {
    #if PREFETCH_A
                    if (left >= 12) {
                        for (int l = p * per_panel;
                             l < (p + 1) * per_panel && l < lines; l++)
                            for (int r = 6; r < 12; r++)
                                __builtin_prefetch(src + r * ld + l * 16, 0, 2);
                    }
    #endif
                    float *ct = c + i * ld + p * 16;
                    const int w = nc - p * 16;
                    if (w >= 16) {
                        kernel(ct, ld, strip, ld, bp + p * PANEL, kc, add);
                    } else {
                        kernel(tmp, 16, strip, ld, bp + p * PANEL, kc, 0);
                        for (int r = 0; r < mr; r++)
                            for (int j = 0; j < w; j++) {
                                float v = tmp[r * 16 + j];
                                if (add) v += ct[r * ld + j];
                                ct[r * ld + j] = v;
                            }
                    }
                }
                i += mr;
            }
        }
    }

    // Row-major c = a b, for square matrices.
    void matmul(float *c, const float *a, const float *b, int n) {
        if (n <= 0) return;
        const int blocks = (n + NC - 1) / NC;
    #pragma omp parallel for schedule(static) if (blocks > 1 && n >= 96)
        for (int t = 0; t < blocks; t++) {
            const int j0 = t * NC;
            column_block(c + j0, a, b + j0, n, n - j0 < NC ? n - j0 : NC);
        }
    }
    ```

    ```json
    {"knobs": {"KC": [256, 512], "NC": [64, 128, 256], "UNROLL": [2, 4], "COPY_A": [0, 1], "PREFETCH_A": [0, 1]}, "restrictions": ["NC % 16 == 0"]}
    ```
  model: command:relay
  seconds: 274.4468215779998
