version: 1
ended: 1798209705.5750687
request:
  place:
    kernel: matmul
    stage: autonomous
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

      It is timed with c[512 x 512], a[512 x 512], b[512 x 512], n=512.
      The original takes 386 ms.
      The original is the specification:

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

      This is autonomous-2, the version to improve:

      ```c
      #include <immintrin.h>
      #include <stddef.h>
      #include <string.h>

      #ifndef KC
      #define KC 256
      #endif
      #ifndef NC
      #define NC 128
      #endif
      #ifndef UNROLL
      #define UNROLL 4
      #endif
      #ifndef COPY_A
      #define COPY_A 1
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

      It takes 2.22 ms. Touching each argument once in that time is 1.42 GB/s; a plain copy of as much data reaches 21.3 GB/s here.

      The best time in ms at each value of each knob:
      - KC: 256 -> 1.98, 512 -> 1.86
      - NC: 64 -> 1.95, 128 -> 1.86, 256 -> 2.09
      - UNROLL: 2 -> 1.95, 4 -> 1.86
      - COPY_A: 0 -> 1.86, 1 -> 1.95
      - PREFETCH_A: 0 -> 1.86, 1 -> 2.05

      The compiler's remarks:
      line 155: loop vectorized using 32 byte vectors

      ## Tried so far

      ### autonomous-2, from original
      The only measurement so far is the original's 386 ms, which fits the diagnosis of strided misses on `b` and a serial sum. With three rewrites left, I am merging threading into the first step and exposing the blocking choices as knobs. The code below has not been compiled or timed. 1. **Packed 6x16 AVX2/FMA microkernel on both threads (carried out here; estimated 1.5-3 ms).** - Keep the tile in 12 accumulators, with shorter variants for leftover rows and a temporary for partial columns. - Give ea
      Outcome: 48 configurations, best 2.22 ms, 123.31x (50.92 to 298.62) against original: confirmed


      ## Task

      This is your plan so far:

      ```text
      The only measurement so far is the original's 386 ms, which fits the diagnosis of strided misses on `b` and a serial sum. With three rewrites left, I am merging threading into the first step and exposing the blocking choices as knobs. The code below has not been compiled or timed.

      1. **Packed 6x16 AVX2/FMA microkernel on both threads (carried out here; estimated 1.5-3 ms).**
         - Keep the tile in 12 accumulators, with shorter variants for leftover rows and a temporary for partial columns.
         - Give each thread its own column blocks, packed into a private aligned buffer, with no intermediate barriers.
         - Pad the panels by one cache line to avoid set conflicts while packing, and prefetch the `c` tile.
         - Sweep KC, NC, unrolling, copying the A strip, and prefetching the next A strip.
      2. **Tune packing and the work split from the sweep.** Try interleaved A packing, packing B on first use, and splitting by rows instead of columns.
      3. **Polish the inner loop if it is still well below FMA peak.** Try a 4x24 tile, B prefetching and hand scheduling.
      ```

      2 rewrites are left, this one included. Revise the plan in the light of the measurements, and carry out its first step.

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
  parent: autonomous-2
reply:
  text: |
    The sweep favours KC=512, NC=128, reading A in place and no burst prefetching. Its best time, 1.86 ms, is about 144 GFLOP/s, against an estimated two-core peak of about 200. More packing does not help, so I am dropping interleaved A packing and moving the inner loop forward. The gap between 1.86 and 2.22 ms suggests that the threads may also run unevenly. The code below has not been compiled or timed.

    1. **Hand-scheduled kernel and work stealing (carried out here; estimated 1.5-1.9 ms).**
       - Fix KC at 512 and read A in place.
       - Write the 6x16 tile in assembly, so that it has no spills or register moves.
       - Spread the prefetches for B and the next A strip through the FMA loop, and prefetch ahead while packing B.
       - Claim row strips through atomic counters, so that a thread that finishes early helps the other.
    2. **Final polish from the sweep.** Keep the winning options, then try packing B on first use, and a 4x24 tile if the kernel is still well below peak.

    ```c
    #include <immintrin.h>
    #include <omp.h>
    #include <stddef.h>
    #include <string.h>

    #ifndef KC
    #define KC 512
    #endif
    #ifndef NC
    #define NC 128
    #endif
    #ifndef UNROLL
    #define UNROLL 4 /* 4 or 8 */
    #endif
    #ifndef PF_B
    #define PF_B 512 /* prefetch distance in bytes; 0 is off */
    #endif
    #ifndef PF_A
    #define PF_A 1
    #endif
    #ifndef STEAL
    #define STEAL 1
    #endif

    #define PANEL (KC * 16 + 16) /* floats between packed B panels */
    #define MIN_STEAL_ROWS 36    /* fewer rows do not repay packing B again */

    #define STR_(x) #x
    #define STR(x) STR_(x)

    /* ---- Full 6 x 16 tile ---- */

    #if PF_B
    #define FETCH_B(u) "prefetcht0 " STR(PF_B) "+" #u "*64(%[b])\n\t"
    #else
    #define FETCH_B(u) ""
    #endif

    #if PF_A
    #define FETCH_A "prefetcht1 (%[next])\n\t" "add $4*" STR(UNROLL) ", %[next]\n\t"
    #else
    #define FETCH_A ""
    #endif

    #define ASM_ROW(u, addr, x, lo, hi)                        \
        "vbroadcastss " #u "*4" addr ", %%ymm" #x "\n\t"       \
        "vfmadd231ps %%ymm12, %%ymm" #x ", %%ymm" #lo "\n\t"   \
        "vfmadd231ps %%ymm13, %%ymm" #x ", %%ymm" #hi "\n\t"

    #define STEP(u)                                            \
        "vmovaps " #u "*64(%[b]), %%ymm12\n\t"                 \
        "vmovaps 32+" #u "*64(%[b]), %%ymm13\n\t"              \
        ASM_ROW(u, "(%[a])", 14, 0, 1)                         \
        ASM_ROW(u, "(%[a],%[lda],1)", 15, 2, 3)                \
        ASM_ROW(u, "(%[a],%[lda],2)", 14, 4, 5)                \
        FETCH_B(u)                                             \
        ASM_ROW(u, "(%[a3])", 15, 6, 7)                        \
        ASM_ROW(u, "(%[a3],%[lda],1)", 14, 8, 9)               \
        ASM_ROW(u, "(%[a3],%[lda],2)", 15, 10, 11)

    #if UNROLL == 8
    #define STEPS STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)
    #elif UNROLL == 4
    #define STEPS STEP(0) STEP(1) STEP(2) STEP(3)
    #else
    #error "UNROLL must be 4 or 8"
    #endif

    #define PAIRS(F) F(0, 1) F(2, 3) F(4, 5) F(6, 7) F(8, 9) F(10, 11)

    #define ASM_ZERO(lo, hi)                                           \
        "vxorps %%xmm" #lo ", %%xmm" #lo ", %%xmm" #lo "\n\t"          \
        "vxorps %%xmm" #hi ", %%xmm" #hi ", %%xmm" #hi "\n\t"

    #define ASM_ADD(lo, hi)                                            \
        "vaddps (%[a]), %%ymm" #lo ", %%ymm" #lo "\n\t"                \
        "vaddps 32(%[a]), %%ymm" #hi ", %%ymm" #hi "\n\t"              \
        "add %[ldc], %[a]\n\t"

    #define ASM_STORE(lo, hi)                                          \
        "vmovups %%ymm" #lo ", (%[c])\n\t"                             \
        "vmovups %%ymm" #hi ", 32(%[c])\n\t"                           \
        "add %[ldc], %[c]\n\t"

    static __attribute__((noinline)) void
    kernel6(float *c, ptrdiff_t ldc, const float *a, ptrdiff_t lda,
            const float *b, int kc, int add, const float *next) {
        for (int r = 0; r < 6; r++) {
            __builtin_prefetch(c + r * ldc, 1, 3);
            __builtin_prefetch(c + r * ldc + 15, 1, 3);
        }
        const float *a3 = a + 3 * lda;
        long k = kc;
        __asm__ volatile(
            PAIRS(ASM_ZERO)
            "sub $" STR(UNROLL) ", %[k]\n\t"
            "jl 2f\n\t"
            ".p2align 6\n"
            "1:\n\t"
            STEPS
            FETCH_A
            "add $4*" STR(UNROLL) ", %[a]\n\t"
            "add $4*" STR(UNROLL) ", %[a3]\n\t"
            "add $64*" STR(UNROLL) ", %[b]\n\t"
            "sub $" STR(UNROLL) ", %[k]\n\t"
            "jge 1b\n"
            "2:\n\t"
            "add $" STR(UNROLL) ", %[k]\n\t"
            "jz 4f\n"
            "3:\n\t"
            STEP(0)
            "add $4, %[a]\n\t"
            "add $4, %[a3]\n\t"
            "add $64, %[b]\n\t"
            "dec %[k]\n\t"
            "jnz 3b\n"
            "4:\n\t"
            "test %[acc], %[acc]\n\t"
            "jz 5f\n\t"
            "mov %[c], %[a]\n\t" /* a is free now: use it to walk over c */
            PAIRS(ASM_ADD)
            "5:\n\t"
            PAIRS(ASM_STORE)
            : [a] "+&r"(a), [a3] "+&r"(a3), [b] "+&r"(b), [c] "+&r"(c),
              [k] "+&r"(k), [next] "+&r"(next)
            : [lda] "r"(lda * 4), [ldc] "r"(ldc * 4), [acc] "r"(add)
            : "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5",
              "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
              "xmm14", "xmm15");
    }

    /* ---- Leftover rows ---- */

    #define ROWS(F) F(0) F(1) F(2) F(3) F(4)

    #define ROW_INIT(r) \
        __m256 lo##r = _mm256_setzero_ps(), hi##r = _mm256_setzero_ps();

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
        for (int k = 0; k < kc; k++, b += 16, a++) {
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
                              const float *, int, int, const float *);

    #define KERNEL(m)                                                     \
        static void kernel##m(float *c, ptrdiff_t ldc, const float *a,    \
                              ptrdiff_t lda, const float *b, int kc,      \
                              int add, const float *next) {               \
            (void)next;                                                   \
            tile(m, c, ldc, a, lda, b, kc, add);                          \
        }
    KERNEL(1)
    KERNEL(2)
    KERNEL(3)
    KERNEL(4)
    KERNEL(5)

    static const kernel_fn kernels[6] = {kernel1, kernel2, kernel3,
                                         kernel4, kernel5, kernel6};

    /* ---- Packing and work split ---- */

    static void pack_b(float *dst, const float *b, ptrdiff_t ld, int kc, int nc) {
        const int full = nc / 16, rest = nc % 16;
        for (int k = 0; k < kc; k++) {
            const float *s = b + k * ld;
            const float *ahead = k + 6 < kc ? s + 6 * ld : s;
            float *d = dst + k * 16;
            for (int p = 0; p < full; p++) {
                __builtin_prefetch(ahead + p * 16, 0, 3);
                _mm256_store_ps(d + p * PANEL, _mm256_loadu_ps(s + p * 16));
                _mm256_store_ps(d + p * PANEL + 8, _mm256_loadu_ps(s + p * 16 + 8));
            }
            __builtin_prefetch(ahead + nc - 1, 0, 3);
            if (rest) {
                d += full * PANEL;
                _mm256_store_ps(d, _mm256_setzero_ps());
                _mm256_store_ps(d + 8, _mm256_setzero_ps());
                memcpy(d, s + full * 16, (size_t)rest * sizeof(float));
            }
        }
    }

    /* First unclaimed row of a column block, on a cache line of its own. */
    typedef struct {
        int row;
        char pad[60];
    } cursor;

    /* Claims and computes row strips of one column block until none are left. */
    static __attribute__((noinline)) void
    column_block(float *c, const float *a, const float *b, int n, int nc, int kc,
                 int add, int *row) {
        float bp[(NC / 16) * PANEL + PF_B / 4] __attribute__((aligned(64)));
        float tmp[6 * 16] __attribute__((aligned(64)));
        const ptrdiff_t ld = n;
        const int panels = (nc + 15) / 16;

        pack_b(bp, b, ld, kc, nc);
        for (;;) {
            const int i = __atomic_fetch_add(row, 6, __ATOMIC_RELAXED);
            if (i >= n) break;
            const int mr = n - i < 6 ? n - i : 6;
            const kernel_fn kernel = kernels[mr - 1];
            const float *strip = a + i * ld;
            for (int p = 0; p < panels; p++) {
                /* The last six panels each prefetch one row of the next strip. */
                const int r_next = 6 + (panels - 1 - p);
                const float *next =
                    r_next < 12 && i + r_next < n ? strip + r_next * ld : strip;
                float *ct = c + i * ld + p * 16;
                const int w = nc - p * 16;
                if (w >= 16) {
                    kernel(ct, ld, strip, ld, bp + p * PANEL, kc, add, next);
                } else {
                    kernel(tmp, 16, strip, ld, bp + p * PANEL, kc, 0, next);
                    for (int r = 0; r < mr; r++)
                        for (int j = 0; j < w; j++) {
                            float v = tmp[r * 16 + j];
                            if (add) v += ct[r * ld + j];
                            ct[r * ld + j] = v;
                        }
                }
            }
        }
        _mm256_zeroupper();
    }

    // Row-major c = a b, for square matrices.
    void matmul(float *c, const float *a, const float *b, int n) {
        if (n <= 0) return;
        const int blocks = (n + NC - 1) / NC;
        cursor cursors[blocks];

        for (int k0 = 0; k0 < n; k0 += KC) {
            const int kc = n - k0 < KC ? n - k0 : KC;
            for (int t = 0; t < blocks; t++) cursors[t].row = 0;
    #pragma omp parallel if (blocks > 1 && n >= 96)
            {
                const long id = omp_get_thread_num();
                const long threads = omp_get_num_threads();
                const int first = (int)(id * blocks / threads);
                const int own = (int)((id + 1) * blocks / threads) - first;
                const int visits = STEAL ? blocks : own;
                /* Own blocks forwards, then the other threads' blocks backwards. */
                for (int s = 0; s < visits; s++) {
                    const int t = s < own
                                      ? first + s
                                      : (first + blocks - 1 - (s - own)) % blocks;
                    int *row = &cursors[t].row;
                    const int left = n - __atomic_load_n(row, __ATOMIC_RELAXED);
                    if (left < (s < own ? 1 : MIN_STEAL_ROWS)) continue;
                    const int j0 = t * NC;
                    column_block(c + j0, a + k0, b + (ptrdiff_t)k0 * n + j0, n,
                                 n - j0 < NC ? n - j0 : NC, kc, k0 > 0, row);
                }
            }
        }
    }
    ```

    ```json
    {"knobs": {"NC": [64, 96, 128], "UNROLL": [4, 8], "PF_B": [0, 512], "PF_A": [0, 1], "STEAL": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 221.40015402900008
