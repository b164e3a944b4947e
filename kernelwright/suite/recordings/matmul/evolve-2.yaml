version: 1
ended: 1798208488.266398
request:
  place:
    kernel: matmul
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

      It is timed with c[512 x 512], a[512 x 512], b[512 x 512], n=512.
      The original takes 300 ms.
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

      This is evolve-1, the version to improve:

      ```c
      #include <immintrin.h>
      #include <omp.h>
      #include <stddef.h>
      #include <string.h>

      #ifndef KC
      #define KC 512
      #endif
      #ifndef NC
      #define NC 64
      #endif
      #ifndef UNROLL
      #define UNROLL 2
      #endif
      #ifndef PREFETCH_A
      #define PREFETCH_A 0
      #endif

      #define INLINE static inline __attribute__((always_inline))
      #define ROWS(X) X(0) X(1) X(2) X(3) X(4) X(5)

      enum { K_UNROLL = UNROLL };

      // One mr x 16 tile of c; mr is a constant after inlining.
      INLINE void tile(const int mr, float *c, ptrdiff_t ldc, const float *a,
                       ptrdiff_t lda, const float *bp, ptrdiff_t kc, int acc) {
      #define INIT(r)                                               \
          __m256 l##r = _mm256_setzero_ps(), h##r = l##r;           \
          if (r < mr) {                                             \
              if (acc) {                                            \
                  l##r = _mm256_loadu_ps(c + r * ldc);              \
                  h##r = _mm256_loadu_ps(c + r * ldc + 8);          \
              } else {                                              \
                  __builtin_prefetch(c + r * ldc, 1, 3);            \
                  __builtin_prefetch(c + r * ldc + 15, 1, 3);       \
              }                                                     \
          }
      #define STEP(r)                                               \
          if (r < mr) {                                             \
              __m256 x = _mm256_set1_ps(a[r * lda + k]);            \
              l##r = _mm256_fmadd_ps(x, b0, l##r);                  \
              h##r = _mm256_fmadd_ps(x, b1, h##r);                  \
          }
      #define SAVE(r)                                               \
          if (r < mr) {                                             \
              _mm256_storeu_ps(c + r * ldc, l##r);                  \
              _mm256_storeu_ps(c + r * ldc + 8, h##r);              \
          }
          ROWS(INIT)
      #pragma GCC unroll K_UNROLL
          for (ptrdiff_t k = 0; k < kc; k++) {
              __m256 b0 = _mm256_load_ps(bp + k * 16);
              __m256 b1 = _mm256_load_ps(bp + k * 16 + 8);
              ROWS(STEP)
          }
          ROWS(SAVE)
      }

      static __attribute__((noinline)) void kernel(int mr, float *c, ptrdiff_t ldc,
                                                   const float *a, ptrdiff_t lda,
                                                   const float *bp, ptrdiff_t kc,
                                                   int acc) {
          switch (mr) {
          case 6: tile(6, c, ldc, a, lda, bp, kc, acc); break;
          case 5: tile(5, c, ldc, a, lda, bp, kc, acc); break;
          case 4: tile(4, c, ldc, a, lda, bp, kc, acc); break;
          case 3: tile(3, c, ldc, a, lda, bp, kc, acc); break;
          case 2: tile(2, c, ldc, a, lda, bp, kc, acc); break;
          default: tile(1, c, ldc, a, lda, bp, kc, acc); break;
          }
      }

      INLINE ptrdiff_t least(ptrdiff_t x, ptrdiff_t y) { return x < y ? x : y; }

      // Columns [j0, j1) of c.
      static void columns(float *c, const float *a, const float *b, ptrdiff_t n,
                          ptrdiff_t j0, ptrdiff_t j1) {
          // The extra cache line per panel avoids set conflicts while packing.
          enum { PANEL = KC * 16 + 16 };
          float pack[(NC / 16) * PANEL] __attribute__((aligned(64)));

          for (ptrdiff_t jc = j0; jc < j1; jc += NC) {
              const ptrdiff_t nc = least(NC, j1 - jc);
              const ptrdiff_t full = nc / 16, rem = nc % 16;
              for (ptrdiff_t pc = 0; pc < n; pc += KC) {
                  const ptrdiff_t kc = least(KC, n - pc);
                  const int acc = pc > 0;

                  for (ptrdiff_t k = 0; k < kc; k++) {
                      const float *s = b + (pc + k) * n + jc;
                      const float *next = pc + k + 6 < n ? s + 6 * n : s;
                      float *d = pack + k * 16;
                      for (ptrdiff_t p = 0; p < full; p++) {
                          __builtin_prefetch(next + p * 16, 0, 3);
                          _mm256_store_ps(d + p * PANEL, _mm256_loadu_ps(s + p * 16));
                          _mm256_store_ps(d + p * PANEL + 8,
                                          _mm256_loadu_ps(s + p * 16 + 8));
                      }
                      if (rem) {
                          memset(d + full * PANEL, 0, 16 * sizeof(float));
                          memcpy(d + full * PANEL, s + full * 16, rem * sizeof(float));
                      }
                  }

                  for (ptrdiff_t i = 0; i < n;) {
                      // Finish with 4 + 4 rows rather than 6 + 2.
                      const int mr = n - i == 8 ? 4 : (int)least(6, n - i);
                      const float *ai = a + i * n + pc;
                      float *ci = c + i * n + jc;
                      for (ptrdiff_t p = 0; p < full; p++) {
      #if PREFETCH_A
                          if (p < 6 && i + mr + p < n)
                              for (ptrdiff_t k = 0; k < kc; k += 16)
                                  __builtin_prefetch(ai + (mr + p) * n + k, 0, 2);
      #endif
                          kernel(mr, ci + p * 16, n, ai, n, pack + p * PANEL, kc, acc);
                      }
                      if (rem) {
                          float t[6 * 16] = {0};
                          float *ce = ci + full * 16;
                          if (acc)
                              for (int r = 0; r < mr; r++)
                                  memcpy(t + r * 16, ce + r * n, rem * sizeof(float));
                          kernel(mr, t, 16, ai, n, pack + full * PANEL, kc, acc);
                          for (int r = 0; r < mr; r++)
                              memcpy(ce + r * n, t + r * 16, rem * sizeof(float));
                      }
                      i += mr;
                  }
              }
          }
      }

      // Row-major c = a b, for square matrices.
      void matmul(float *c, const float *a, const float *b, int n) {
          if (n <= 0) return;
          const ptrdiff_t panels = ((ptrdiff_t)n + 15) / 16;
      #pragma omp parallel if (n >= 64)
          {
              const ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
              const ptrdiff_t j0 = panels * t / nt * 16;
              const ptrdiff_t j1 = least(panels * (t + 1) / nt * 16, n);
              if (j0 < j1) columns(c, a, b, n, j0, j1);
          }
      }
      ```

      It takes 1.8 ms. Touching each argument once in that time is 1.75 GB/s; a plain copy of as much data reaches 39.8 GB/s here.

      The best time in ms at each value of each knob:
      - KC: 128 -> 1.94, 256 -> 1.96, 512 -> 1.8
      - NC: 64 -> 1.8, 128 -> 1.92, 256 -> 2.01
      - UNROLL: 2 -> 1.8, 4 -> 1.92
      - PREFETCH_A: 0 -> 1.8, 1 -> 1.92

      The compiler's remarks:
      The compiler vectorised no loop by itself.

      ## Tried so far

      ### evolve-1, from original
      I replaced the naive loops with a cache-blocked 6x16 AVX2/FMA register-tile kernel in which each OpenMP thread packs and multiplies its own column panels of b.
      Outcome: 36 configurations, best 1.8 ms, 166.82x (116.94 to 237.96) against original: confirmed

      ### evolve-1-1, from original
      I divided the work by columns instead of rows, with no shared packing or barriers between phases: each thread repacks its own full-depth strip of B into a private L2-resident buffer and streams A past it in place with a 6x16 FMA tile, so A is never copied and C is written only once at this size.
      Outcome: 48 configurations, best 1.78 ms, 0.99x (0.96 to 1.03) against evolve-1: no confirmed gain


      ## Task

      Make the change that you expect to gain most, whatever it takes.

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
  parent: evolve-1
reply:
  text: |
    I replaced the main tile with a full-depth assembly 6x16 kernel that prefetches the next rows of A (and optionally packed B) between its FMAs, and added work stealing so that a late or slower thread no longer sets the finish time.

    ```c
    #include <immintrin.h>
    #include <omp.h>
    #include <stddef.h>
    #include <stdlib.h>
    #include <string.h>

    #ifndef NC
    #define NC 64 // columns per strip, a multiple of 16
    #endif
    #ifndef MB
    #define MB 24 // rows claimed at a time
    #endif
    #ifndef PF_A
    #define PF_A 1 // prefetch the next rows of a: 0 off, 1 to L2, 2 to L1
    #endif
    #ifndef PF_B
    #define PF_B 0 // prefetch distance in packed b, in bytes (at most 1024)
    #endif

    #define INLINE static inline __attribute__((always_inline))
    #define STR_(x) #x
    #define STR(x) STR_(x)

    enum { SMALL = 512, PAD = 512, STEAL_MIN = 64 };

    typedef struct {
        ptrdiff_t next;
        char pad[64 - sizeof(ptrdiff_t)];
    } counter;

    INLINE ptrdiff_t least(ptrdiff_t x, ptrdiff_t y) { return x < y ? x : y; }

    #if PF_A == 1
    #define FETCH_A "prefetcht1 (%[pf])\n\tadd %[step], %[pf]\n\t"
    #elif PF_A == 2
    #define FETCH_A "prefetcht0 (%[pf])\n\tadd %[step], %[pf]\n\t"
    #else
    #define FETCH_A ""
    #endif

    #if PF_B
    #define FETCH_B(k) "prefetcht0 " #k "*64+" STR(PF_B) "(%[b])\n\t"
    #else
    #define FETCH_B(k) ""
    #endif

    #define A_ROW(k, addr, x, l, h)                                \
        "vbroadcastss " #k "*4" addr ", %%ymm" #x "\n\t"           \
        "vfmadd231ps %%ymm12, %%ymm" #x ", %%ymm" #l "\n\t"        \
        "vfmadd231ps %%ymm13, %%ymm" #x ", %%ymm" #h "\n\t"

    #define A_STEP(k)                                              \
        "vmovaps " #k "*64(%[b]), %%ymm12\n\t"                     \
        "vmovaps " #k "*64+32(%[b]), %%ymm13\n\t"                  \
        A_ROW(k, "(%[a])", 14, 0, 1)                               \
        A_ROW(k, "(%[a],%[lda],1)", 15, 2, 3)                      \
        A_ROW(k, "(%[a],%[lda],2)", 14, 4, 5)                      \
        FETCH_B(k)                                                 \
        A_ROW(k, "(%[a3])", 15, 6, 7)                              \
        A_ROW(k, "(%[a3],%[lda],1)", 14, 8, 9)                     \
        A_ROW(k, "(%[a3],%[lda],2)", 15, 10, 11)

    #define A_ZERO(r) "vxorps %%xmm" #r ", %%xmm" #r ", %%xmm" #r "\n\t"

    #define A_SAVE(l, h)                                           \
        "vmovups %%ymm" #l ", (%[c])\n\t"                          \
        "vmovups %%ymm" #h ", 32(%[c])\n\t"                        \
        "add %[ldc], %[c]\n\t"

    // One 6 x 16 tile over the whole depth.
    INLINE void tile6(float *c, ptrdiff_t ldc, const float *a, const float *bp,
                      ptrdiff_t n, const char *pf, ptrdiff_t step) {
        for (int r = 0; r < 6; r++) {
            __builtin_prefetch(c + r * ldc, 1, 3);
            __builtin_prefetch(c + r * ldc + 15, 1, 3);
        }
        const float *a3 = a + 3 * n;
        ptrdiff_t k = n;
        __asm__ volatile(
            A_ZERO(0) A_ZERO(1) A_ZERO(2) A_ZERO(3) A_ZERO(4) A_ZERO(5)
            A_ZERO(6) A_ZERO(7) A_ZERO(8) A_ZERO(9) A_ZERO(10) A_ZERO(11)
            "sub $8, %[k]\n\t"
            "jl 2f\n\t"
            ".p2align 6\n"
            "1:\n\t"
            A_STEP(0) A_STEP(1) A_STEP(2) A_STEP(3)
            FETCH_A
            A_STEP(4) A_STEP(5) A_STEP(6) A_STEP(7)
            "add $32, %[a]\n\t"
            "add $32, %[a3]\n\t"
            "add $512, %[b]\n\t"
            "sub $8, %[k]\n\t"
            "jge 1b\n"
            "2:\n\t"
            "add $8, %[k]\n\t"
            "jz 4f\n"
            "3:\n\t"
            A_STEP(0)
            "add $4, %[a]\n\t"
            "add $4, %[a3]\n\t"
            "add $64, %[b]\n\t"
            "sub $1, %[k]\n\t"
            "jnz 3b\n"
            "4:\n\t"
            A_SAVE(0, 1) A_SAVE(2, 3) A_SAVE(4, 5)
            A_SAVE(6, 7) A_SAVE(8, 9) A_SAVE(10, 11)
            : [a] "+&r"(a), [a3] "+&r"(a3), [b] "+&r"(bp), [c] "+&r"(c),
              [k] "+&r"(k), [pf] "+&r"(pf)
            : [lda] "r"(n * 4), [ldc] "r"(ldc * 4), [step] "r"(step)
            : "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5",
              "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
              "xmm14", "xmm15");
    }

    #define ROWS(X) X(0) X(1) X(2) X(3) X(4)
    #define INIT(r) __m256 l##r = _mm256_setzero_ps(), h##r = l##r;
    #define STEP(r)                                                \
        if (r < mr) {                                              \
            __m256 x = _mm256_set1_ps(a[r * n + k]);               \
            l##r = _mm256_fmadd_ps(x, b0, l##r);                   \
            h##r = _mm256_fmadd_ps(x, b1, h##r);                   \
        }
    #define SAVE(r)                                                \
        if (r < mr) {                                              \
            _mm256_storeu_ps(c + r * ldc, l##r);                   \
            _mm256_storeu_ps(c + r * ldc + 8, h##r);               \
        }

    // A tile of fewer than 6 rows; mr is a constant after inlining.
    INLINE void edge(const int mr, float *c, ptrdiff_t ldc, const float *a,
                     const float *bp, ptrdiff_t n) {
        ROWS(INIT)
    #pragma GCC unroll 2
        for (ptrdiff_t k = 0; k < n; k++) {
            __m256 b0 = _mm256_load_ps(bp + k * 16);
            __m256 b1 = _mm256_load_ps(bp + k * 16 + 8);
            ROWS(STEP)
        }
        ROWS(SAVE)
    }

    static __attribute__((noinline)) void kernel(int mr, float *c, ptrdiff_t ldc,
                                                 const float *a, const float *bp,
                                                 ptrdiff_t n, const char *pf,
                                                 ptrdiff_t step) {
        switch (mr) {
        case 6: tile6(c, ldc, a, bp, n, pf, step); break;
        case 5: edge(5, c, ldc, a, bp, n); break;
        case 4: edge(4, c, ldc, a, bp, n); break;
        case 3: edge(3, c, ldc, a, bp, n); break;
        case 2: edge(2, c, ldc, a, bp, n); break;
        default: edge(1, c, ldc, a, bp, n); break;
        }
    }

    // Pack the strip starting at column jc, then compute its unclaimed rows.
    static void strip(float *c, const float *a, const float *b, ptrdiff_t n,
                      ptrdiff_t jc, float *pack, ptrdiff_t *next) {
        // The extra cache line per panel avoids set conflicts while packing.
        const ptrdiff_t panel = n * 16 + 16;
        const ptrdiff_t nc = least(NC, n - jc);
        const ptrdiff_t full = nc / 16, rem = nc % 16;
        // Spread the prefetch of 6 rows of a evenly over the tiles of a row block.
        const ptrdiff_t step = full >= 3 ? 192 / full : 64;

        for (ptrdiff_t k = 0; k < n; k++) {
            const float *s = b + k * n + jc;
            const float *ahead = k + 8 < n ? s + 8 * n : s;
            float *d = pack + k * 16;
            for (ptrdiff_t p = 0; p < full; p++) {
                __builtin_prefetch(ahead + p * 16, 0, 3);
                _mm256_store_ps(d + p * panel, _mm256_loadu_ps(s + p * 16));
                _mm256_store_ps(d + p * panel + 8, _mm256_loadu_ps(s + p * 16 + 8));
            }
            __builtin_prefetch(ahead + nc - 1, 0, 3);
            if (rem) {
                memset(d + full * panel, 0, 16 * sizeof(float));
                memcpy(d + full * panel, s + full * 16, rem * sizeof(float));
            }
        }

        for (;;) {
            ptrdiff_t i = __atomic_fetch_add(next, MB, __ATOMIC_RELAXED);
            if (i >= n) break;
            const ptrdiff_t end = least(i + MB, n);
            while (i < end) {
                // Finish with 4 + 4 rows rather than 6 + 2.
                const int mr = end - i == 8 ? 4 : (int)least(6, end - i);
                const float *ai = a + i * n;
                float *ci = c + i * n + jc;
                const char *pf = (const char *)(i + 12 <= n ? ai + 6 * n : ai);
                for (ptrdiff_t p = 0; p < full; p++)
                    kernel(mr, ci + p * 16, n, ai, pack + p * panel, n,
                           mr == 6 ? pf + p * step * (n / 8) : pf, step);
                if (rem) {
                    float t[6 * 16];
                    kernel(mr, t, 16, ai, pack + full * panel, n, pf, 0);
                    for (int r = 0; r < mr; r++)
                        memcpy(ci + full * 16 + r * n, t + r * 16,
                               rem * sizeof(float));
                }
                i += mr;
            }
        }
    }

    // Columns [j0, j1) without scratch memory, in case allocation fails.
    static void plain(float *c, const float *a, const float *b, ptrdiff_t n,
                      ptrdiff_t j0, ptrdiff_t j1, ptrdiff_t *next) {
        for (;;) {
            const ptrdiff_t i0 = __atomic_fetch_add(next, MB, __ATOMIC_RELAXED);
            if (i0 >= n) break;
            for (ptrdiff_t i = i0; i < least(i0 + MB, n); i++)
                for (ptrdiff_t j = j0; j < j1; j++) {
                    float sum = 0;
                    for (ptrdiff_t k = 0; k < n; k++)
                        sum += a[i * n + k] * b[k * n + j];
                    c[i * n + j] = sum;
                }
        }
    }

    static void worker(float *c, const float *a, const float *b, ptrdiff_t n,
                       counter *rows, ptrdiff_t strips) {
        float local[(NC / 16) * (SMALL * 16 + 16) + PAD]
            __attribute__((aligned(64)));
        float *heap = NULL, *pack = local;
        if (n > SMALL) {
            const size_t count = (size_t)(NC / 16) * (n * 16 + 16) + PAD;
            pack = heap = aligned_alloc(64, count * sizeof(float));
        }

        const ptrdiff_t t = omp_get_thread_num(), nt = omp_get_num_threads();
        const ptrdiff_t first = strips * t / nt;
        const ptrdiff_t own = strips * (t + 1) / nt - first;

        // Finish our own strips, then help with the others from the far end.
        for (ptrdiff_t q = 0; q < strips; q++) {
            const ptrdiff_t s =
                q < own ? first + q : (first - 1 - (q - own) + strips) % strips;
            ptrdiff_t *next = &rows[s].next;
            const ptrdiff_t left = n - __atomic_load_n(next, __ATOMIC_RELAXED);
            if (left <= (q < own ? 0 : STEAL_MIN)) continue;
            if (pack)
                strip(c, a, b, n, s * NC, pack, next);
            else
                plain(c, a, b, n, s * NC, least((s + 1) * NC, n), next);
        }
        free(heap);
    }

    // Row-major c = a b, for square matrices.
    void matmul(float *c, const float *a, const float *b, int n) {
        if (n <= 0) return;
        const ptrdiff_t strips = ((ptrdiff_t)n + NC - 1) / NC;
        counter rows[strips];
        counter *shared = rows;
        for (ptrdiff_t s = 0; s < strips; s++) rows[s].next = 0;
    #pragma omp parallel if (n > 64)
        worker(c, a, b, n, shared, strips);
    }
    ```

    ```json
    {"knobs": {"NC": [32, 64, 128], "MB": [12, 24], "PF_A": [0, 1, 2], "PF_B": [0, 512]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 248.27591850099998
