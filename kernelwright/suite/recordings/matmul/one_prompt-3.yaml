version: 1
ended: 1798208848.7521477
request:
  place:
    kernel: matmul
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

      It is timed with c[512 x 512], a[512 x 512], b[512 x 512], n=512.
      The original takes 296 ms.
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

      This is one_prompt-2, the version to improve:

      ```c
      #include <immintrin.h>
      #include <omp.h>
      #include <stddef.h>
      #include <string.h>

      #ifndef KC
      #define KC 512
      #endif
      #ifndef NC
      #define NC 32
      #endif
      #ifndef UNROLL
      #define UNROLL 4 // 4 or 8
      #endif
      #ifndef PFA
      #define PFA 0 // prefetch the next rows of a
      #endif
      #ifndef PFB
      #define PFB 0 // prefetch distance in packed b, in bytes; 0 is off
      #endif

      // Floats between packed panels; the extra line spreads them over cache sets.
      #define PANEL (KC * 16 + 16)
      // Column blocks per parallel region.
      #define GROUP 32
      // Fewest tiles left that repay packing another thread's block.
      #define STEAL 7

      #define STR_(x) #x
      #define STR(x) STR_(x)

      #define IF_ROW(r, code) ".if %c[mr] > " #r "\n\t" code ".endif\n\t"

      #define ZERO(r) "vxorps %%xmm" #r ",%%xmm" #r ",%%xmm" #r "\n\t"

      #define MADD(r, addr, x, l, h)                                    \
          IF_ROW(r, "vbroadcastss " addr ",%%ymm" #x "\n\t"             \
                    "vfmadd231ps %%ymm12,%%ymm" #x ",%%ymm" #l "\n\t"   \
                    "vfmadd231ps %%ymm13,%%ymm" #x ",%%ymm" #h "\n\t")

      #if PFB
      #define FETCH_B(u) "prefetcht0 " STR(PFB) "+" #u "*64(%[b])\n\t"
      #else
      #define FETCH_B(u) ""
      #endif

      #if PFA
      #define FETCH_A "prefetcht1 (%[pf])\n\t" "add %[step],%[pf]\n\t"
      #else
      #define FETCH_A ""
      #endif

      #define STEP(u)                                    \
          "vmovaps " #u "*64(%[b]),%%ymm12\n\t"          \
          "vmovaps 32+" #u "*64(%[b]),%%ymm13\n\t"       \
          MADD(0, #u "*4(%[a])", 14, 0, 1)               \
          MADD(1, #u "*4(%[a],%[lda],1)", 15, 2, 3)      \
          MADD(2, #u "*4(%[a],%[lda],2)", 14, 4, 5)      \
          FETCH_B(u)                                     \
          MADD(3, #u "*4(%[a3])", 15, 6, 7)              \
          MADD(4, #u "*4(%[a3],%[lda],1)", 14, 8, 9)     \
          MADD(5, #u "*4(%[a3],%[lda],2)", 15, 10, 11)

      #if UNROLL == 8
      #define STEPS STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)
      #elif UNROLL == 4
      #define STEPS STEP(0) STEP(1) STEP(2) STEP(3)
      #else
      #error "UNROLL must be 4 or 8"
      #endif

      #define ADVANCE(u)                   \
          "add $4*" STR(u) ",%[a]\n\t"     \
          "add $4*" STR(u) ",%[a3]\n\t"    \
          "add $64*" STR(u) ",%[b]\n\t"

      #define ADDC(r, l, h)                                          \
          IF_ROW(r, "vaddps (%[a]),%%ymm" #l ",%%ymm" #l "\n\t"      \
                    "vaddps 32(%[a]),%%ymm" #h ",%%ymm" #h "\n\t"    \
                    "add %[ldc],%[a]\n\t")

      #define SAVE(r, l, h)                              \
          IF_ROW(r, "vmovups %%ymm" #l ",(%[c])\n\t"     \
                    "vmovups %%ymm" #h ",32(%[c])\n\t"   \
                    "add %[ldc],%[c]\n\t")

      #define ROWS(X) X(0, 0, 1) X(1, 2, 3) X(2, 4, 5) X(3, 6, 7) X(4, 8, 9) X(5, 10, 11)

      #define BODY                                     \
          ZERO(0) ZERO(1) ZERO(2) ZERO(3)              \
          ZERO(4) ZERO(5) ZERO(6) ZERO(7)              \
          ZERO(8) ZERO(9) ZERO(10) ZERO(11)            \
          "test %[cnt],%[cnt]\n\t"                     \
          "jz 2f\n\t"                                  \
          ".p2align 6\n"                               \
          "1:\n\t"                                     \
          FETCH_A STEPS ADVANCE(UNROLL)                \
          "dec %[cnt]\n\t"                             \
          "jnz 1b\n"                                   \
          "2:\n\t"                                     \
          "test %[rem],%[rem]\n\t"                     \
          "jz 4f\n"                                    \
          "3:\n\t"                                     \
          STEP(0) ADVANCE(1)                           \
          "dec %[rem]\n\t"                             \
          "jnz 3b\n"                                   \
          "4:\n\t"                                     \
          "test %[acc],%[acc]\n\t"                     \
          "jz 5f\n\t"                                  \
          "mov %[c],%[a]\n\t"                          \
          ROWS(ADDC)                                   \
          "5:\n\t"                                     \
          ROWS(SAVE)                                   \
          "vzeroupper\n\t"

      // ldc, lda and step are in bytes.
      typedef void (*kernel_fn)(float *, ptrdiff_t, const float *, ptrdiff_t,
                                const float *, size_t, int, const char *, size_t);

      #define KERNEL(m)                                                           \
          static __attribute__((noinline)) void kernel##m(                        \
              float *c, ptrdiff_t ldc, const float *a, ptrdiff_t lda,             \
              const float *b, size_t kc, int acc, const char *pf, size_t step) {  \
              const char *a3 = (const char *)a + (m > 3 ? 3 * lda : 0);           \
              size_t cnt = kc / UNROLL, rem = kc % UNROLL;                        \
              __asm__ volatile(                                                   \
                  BODY                                                            \
                  : [a] "+&r"(a), [a3] "+&r"(a3), [b] "+&r"(b), [c] "+&r"(c),     \
                    [cnt] "+&r"(cnt), [rem] "+&r"(rem), [pf] "+&r"(pf)            \
                  : [lda] "r"(lda), [ldc] "r"(ldc), [step] "r"(step),             \
                    [acc] "r"(acc), [mr] "i"(m)                                   \
                  : "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",       \
                    "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",     \
                    "xmm12", "xmm13", "xmm14", "xmm15");                          \
          }
      KERNEL(1)
      KERNEL(2)
      KERNEL(3)
      KERNEL(4)
      KERNEL(5)
      KERNEL(6)

      static const kernel_fn kernels[6] = {kernel1, kernel2, kernel3,
                                           kernel4, kernel5, kernel6};

      static void pack(float *dst, const float *b, ptrdiff_t n, int kc, int nc) {
          const int full = nc / 16, rest = nc % 16;
          for (int k = 0; k < kc; k++) {
              const float *s = b + k * n;
              const float *next = k + 8 < kc ? s + 8 * n : s;
              float *d = dst + k * 16;
              for (int p = 0; p < full; p++) {
                  __builtin_prefetch(next + p * 16, 0, 3);
                  _mm256_store_ps(d + p * PANEL, _mm256_loadu_ps(s + p * 16));
                  _mm256_store_ps(d + p * PANEL + 8, _mm256_loadu_ps(s + p * 16 + 8));
              }
              __builtin_prefetch(next + nc - 1, 0, 3);
              if (rest) {
                  memset(d + full * PANEL, 0, 16 * sizeof(float));
                  memcpy(d + full * PANEL, s + full * 16, rest * sizeof(float));
              }
          }
      }

      // First row of tile t; the last two tiles share their rows to avoid a thin one.
      static inline int first_row(int t, int tiles, int n) {
          if (t >= tiles) return n;
          if (t > 0 && t == tiles - 1 && n - 6 * t <= 2) return 6 * t - 2;
          return 6 * t;
      }

      // Claims and computes row tiles of one column block until none is left.
      static void block(float *c, const float *a, const float *b, ptrdiff_t n,
                        int kc, int nc, int acc, int *counter) {
          float buf[(NC / 16) * PANEL + PFB / 4] __attribute__((aligned(64)));
          const int tiles = (int)((n + 5) / 6), panels = (nc + 15) / 16;
          const ptrdiff_t ld = n * (ptrdiff_t)sizeof(float);
          const size_t iters = kc / UNROLL;
          pack(buf, b, n, kc, nc);
          for (;;) {
              const int t = __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
              if (t >= tiles) break;
              const int i = first_row(t, tiles, (int)n);
              const int i1 = first_row(t + 1, tiles, (int)n);
              const int mr = i1 - i;
              const int coming = first_row(t + 2, tiles, (int)n) - i1;
              const kernel_fn f = kernels[mr - 1];
              const float *ap = a + i * n;
              // When the next rows are contiguous, each panel prefetches a share.
              size_t even = 0;
              if (kc == n && iters) {
                  even = (size_t)coming * ld / (iters * panels);
                  if (even > 64) even = 64;
              }
              for (int p = 0; p < panels; p++) {
                  float *cp = c + i * n + p * 16;
                  const float *bp = buf + p * PANEL;
                  const char *pf = (const char *)ap;
                  size_t step = 0;
                  if (even) {
                      pf = (const char *)(a + i1 * n) + p * iters * even;
                      step = even;
                  } else if (p < coming) {
                      pf = (const char *)(a + (i1 + p) * n);
                      step = UNROLL * sizeof(float);
                  }
                  const int w = nc - p * 16;
                  if (w >= 16) {
                      for (int r = 0; r < mr; r++)
                          __builtin_prefetch(cp + r * n + 15, 1, 3);
                      f(cp, ld, ap, ld, bp, kc, acc, pf, step);
                  } else {
                      float tmp[6 * 16] __attribute__((aligned(64))) = {0};
                      if (acc)
                          for (int r = 0; r < mr; r++)
                              memcpy(tmp + r * 16, cp + r * n, w * sizeof(float));
                      f(tmp, 16 * sizeof(float), ap, ld, bp, kc, acc, pf, step);
                      for (int r = 0; r < mr; r++)
                          memcpy(cp + r * n, tmp + r * 16, w * sizeof(float));
                  }
              }
          }
      }

      void matmul(float *c, const float *a, const float *b, int n) {
          const int tiles = (n + 5) / 6;
          for (int j0 = 0; j0 < n; j0 += GROUP * NC) {
              const int width = n - j0 < GROUP * NC ? n - j0 : GROUP * NC;
              const int cols = (width + NC - 1) / NC;
              for (int k0 = 0; k0 < n; k0 += KC) {
                  const int kc = n - k0 < KC ? n - k0 : KC;
                  int counters[GROUP][32] __attribute__((aligned(128)));
                  for (int q = 0; q < cols; q++) counters[q][0] = 0;
      #pragma omp parallel if (n >= 64)
                  {
                      const int nt = omp_get_num_threads(), id = omp_get_thread_num();
                      const int lo = cols * id / nt;
                      const int own = cols * (id + 1) / nt - lo;
                      // Own blocks first, then the others' blocks, backwards.
                      for (int s = 0; s < cols; s++) {
                          const int q =
                              s < own ? lo + s : (lo + cols - 1 - (s - own)) % cols;
                          const int left =
                              tiles - __atomic_load_n(&counters[q][0], __ATOMIC_RELAXED);
                          if (left < (s < own ? 1 : STEAL)) continue;
                          const int j = j0 + q * NC;
                          block(c + j, a + k0, b + (ptrdiff_t)k0 * n + j, n, kc,
                                n - j < NC ? n - j : NC, k0 > 0, &counters[q][0]);
                      }
                  }
              }
          }
      }
      ```

      It takes 2.06 ms. Touching each argument once in that time is 1.53 GB/s; a plain copy of as much data reaches 49.1 GB/s here.

      The best time in ms at each value of each knob:
      - KC: 256 -> 1.84, 512 -> 1.73
      - NC: 32 -> 1.81, 64 -> 1.73, 128 -> 1.75, 256 -> 1.84
      - UNROLL: 4 -> 1.81, 8 -> 1.73
      - PFA: 0 -> 1.8, 1 -> 1.73
      - PFB: 0 -> 1.8, 512 -> 1.73

      The compiler's remarks:
      The compiler vectorised no loop by itself.

      ## Tried so far

      ### one_prompt-1, from original
      I replaced the naive loops with a cache-blocked 6x16 AVX2/FMA micro-kernel, in which each OpenMP thread packs its own L2-sized block of b and reads a in place (not compiled or timed here).
      Outcome: 40 configurations, best 2.11 ms, 134.98x (89.77 to 202.97) against original: confirmed

      ### one_prompt-2, from one_prompt-1
      I rewrote the 6x16 micro-kernel in unrolled, spill-free assembly with evenly spread prefetches, made it run the full depth so c is written once, and added work stealing so a slow thread no longer holds up the other (not compiled or timed here).
      Outcome: 40 configurations, best 2.06 ms, 1.21x (1.13 to 1.29) against one_prompt-1: confirmed


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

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
  parent: one_prompt-2
reply:
  text: |
    I double-buffered b so that the next block is prefetched and packed a few rows at a time between micro-kernel calls, hiding its strided cache misses behind the FMAs, and I now prefetch both ends of each unaligned row of a c tile (not compiled or timed here).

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
    #define UNROLL 8 // 4 or 8
    #endif
    #ifndef PFB
    #define PFB 512 // prefetch distance in packed b, in bytes; 0 is off
    #endif
    #ifndef AHEAD
    #define AHEAD 2 // pack the next block during the last 1/AHEAD of this one; 0 is off
    #endif

    // Floats between packed panels; the extra line spreads them over cache sets.
    #define PANEL (KC * 16 + 16)
    #define BUFFER ((NC / 16) * PANEL + PFB / 4)
    // Column blocks per parallel region.
    #define GROUP 32
    // Fewest tiles left that repay packing another thread's block.
    #define STEAL 7

    #define STR_(x) #x
    #define STR(x) STR_(x)

    #define IF_ROW(r, code) ".if %c[mr] > " #r "\n\t" code ".endif\n\t"

    #define ZERO(r) "vxorps %%xmm" #r ",%%xmm" #r ",%%xmm" #r "\n\t"

    #define MADD(r, addr, x, l, h)                                    \
        IF_ROW(r, "vbroadcastss " addr ",%%ymm" #x "\n\t"             \
                  "vfmadd231ps %%ymm12,%%ymm" #x ",%%ymm" #l "\n\t"   \
                  "vfmadd231ps %%ymm13,%%ymm" #x ",%%ymm" #h "\n\t")

    #if PFB
    #define FETCH_B(u) "prefetcht0 " STR(PFB) "+" #u "*64(%[b])\n\t"
    #else
    #define FETCH_B(u) ""
    #endif

    #define FETCH_A "prefetcht1 (%[pf])\n\t" "add %[step],%[pf]\n\t"

    #define STEP(u)                                    \
        "vmovaps " #u "*64(%[b]),%%ymm12\n\t"          \
        "vmovaps 32+" #u "*64(%[b]),%%ymm13\n\t"       \
        MADD(0, #u "*4(%[a])", 14, 0, 1)               \
        MADD(1, #u "*4(%[a],%[lda],1)", 15, 2, 3)      \
        MADD(2, #u "*4(%[a],%[lda],2)", 14, 4, 5)      \
        FETCH_B(u)                                     \
        MADD(3, #u "*4(%[a3])", 15, 6, 7)              \
        MADD(4, #u "*4(%[a3],%[lda],1)", 14, 8, 9)     \
        MADD(5, #u "*4(%[a3],%[lda],2)", 15, 10, 11)

    #if UNROLL == 8
    #define STEPS STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)
    #elif UNROLL == 4
    #define STEPS STEP(0) STEP(1) STEP(2) STEP(3)
    #else
    #error "UNROLL must be 4 or 8"
    #endif

    #define ADVANCE(u)                   \
        "add $4*" STR(u) ",%[a]\n\t"     \
        "add $4*" STR(u) ",%[a3]\n\t"    \
        "add $64*" STR(u) ",%[b]\n\t"

    #define ADDC(r, l, h)                                          \
        IF_ROW(r, "vaddps (%[a]),%%ymm" #l ",%%ymm" #l "\n\t"      \
                  "vaddps 32(%[a]),%%ymm" #h ",%%ymm" #h "\n\t"    \
                  "add %[ldc],%[a]\n\t")

    #define SAVE(r, l, h)                              \
        IF_ROW(r, "vmovups %%ymm" #l ",(%[c])\n\t"     \
                  "vmovups %%ymm" #h ",32(%[c])\n\t"   \
                  "add %[ldc],%[c]\n\t")

    #define ROWS(X) X(0, 0, 1) X(1, 2, 3) X(2, 4, 5) X(3, 6, 7) X(4, 8, 9) X(5, 10, 11)

    #define BODY                                     \
        ZERO(0) ZERO(1) ZERO(2) ZERO(3)              \
        ZERO(4) ZERO(5) ZERO(6) ZERO(7)              \
        ZERO(8) ZERO(9) ZERO(10) ZERO(11)            \
        "test %[cnt],%[cnt]\n\t"                     \
        "jz 2f\n\t"                                  \
        ".p2align 6\n"                               \
        "1:\n\t"                                     \
        FETCH_A STEPS ADVANCE(UNROLL)                \
        "dec %[cnt]\n\t"                             \
        "jnz 1b\n"                                   \
        "2:\n\t"                                     \
        "test %[rem],%[rem]\n\t"                     \
        "jz 4f\n"                                    \
        "3:\n\t"                                     \
        STEP(0) ADVANCE(1)                           \
        "dec %[rem]\n\t"                             \
        "jnz 3b\n"                                   \
        "4:\n\t"                                     \
        "test %[acc],%[acc]\n\t"                     \
        "jz 5f\n\t"                                  \
        "mov %[c],%[a]\n\t"                          \
        ROWS(ADDC)                                   \
        "5:\n\t"                                     \
        ROWS(SAVE)                                   \
        "vzeroupper\n\t"

    // ldc, lda and step are in bytes.
    typedef void (*kernel_fn)(float *, ptrdiff_t, const float *, ptrdiff_t,
                              const float *, size_t, int, const char *, size_t);

    #define KERNEL(m)                                                           \
        static __attribute__((noinline)) void kernel##m(                        \
            float *c, ptrdiff_t ldc, const float *a, ptrdiff_t lda,             \
            const float *b, size_t kc, int acc, const char *pf, size_t step) {  \
            const char *a3 = (const char *)a + (m > 3 ? 3 * lda : 0);           \
            size_t cnt = kc / UNROLL, rem = kc % UNROLL;                        \
            __asm__ volatile(                                                   \
                BODY                                                            \
                : [a] "+&r"(a), [a3] "+&r"(a3), [b] "+&r"(b), [c] "+&r"(c),     \
                  [cnt] "+&r"(cnt), [rem] "+&r"(rem), [pf] "+&r"(pf)            \
                : [lda] "r"(lda), [ldc] "r"(ldc), [step] "r"(step),             \
                  [acc] "r"(acc), [mr] "i"(m)                                   \
                : "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",       \
                  "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",     \
                  "xmm12", "xmm13", "xmm14", "xmm15");                          \
        }
    KERNEL(1)
    KERNEL(2)
    KERNEL(3)
    KERNEL(4)
    KERNEL(5)
    KERNEL(6)

    static const kernel_fn kernels[6] = {kernel1, kernel2, kernel3,
                                         kernel4, kernel5, kernel6};

    // Copies one full-width row of a block into its panels.
    static inline void copy_row(float *d, const float *s) {
        for (int p = 0; p < NC / 16; p++) {
            _mm256_store_ps(d + p * PANEL, _mm256_loadu_ps(s + p * 16));
            _mm256_store_ps(d + p * PANEL + 8, _mm256_loadu_ps(s + p * 16 + 8));
        }
    }

    // Packs rows from..kc-1 of a block.
    static void pack(float *dst, const float *b, ptrdiff_t n, int from, int kc,
                     int nc) {
        const int full = nc / 16, rest = nc % 16;
        for (int k = from; k < kc; k++) {
            const float *s = b + k * n;
            const float *next = k + 8 < kc ? s + 8 * n : s;
            float *d = dst + k * 16;
            for (int p = 0; p < full; p++) {
                __builtin_prefetch(next + p * 16, 0, 3);
                _mm256_store_ps(d + p * PANEL, _mm256_loadu_ps(s + p * 16));
                _mm256_store_ps(d + p * PANEL + 8, _mm256_loadu_ps(s + p * 16 + 8));
            }
            __builtin_prefetch(next + nc - 1, 0, 3);
            if (rest) {
                memset(d + full * PANEL, 0, 16 * sizeof(float));
                memcpy(d + full * PANEL, s + full * 16, rest * sizeof(float));
            }
        }
    }

    // First row of tile t; the last two tiles share their rows to avoid a thin one.
    static inline int first_row(int t, int tiles, int n) {
        if (t >= tiles) return n;
        if (t > 0 && t == tiles - 1 && n - 6 * t <= 2) return 6 * t - 2;
        return 6 * t;
    }

    // Claims and computes row tiles of the block packed in buf until none is left.
    // Meanwhile packs the full-width block nb, if any, into nbuf, and returns how
    // many of its rows are done.
    static int block(float *c, const float *a, const float *buf, ptrdiff_t n,
                     int kc, int nc, int acc, int *counter, float *nbuf,
                     const float *nb) {
        const int tiles = (int)((n + 5) / 6), panels = (nc + 15) / 16;
        const ptrdiff_t ld = n * (ptrdiff_t)sizeof(float);
        const size_t iters = kc / UNROLL;
        const int window = tiles / (AHEAD ? AHEAD : 1) * panels;
        const int share = nb && window ? (kc + window - 1) / window : 0;
        const int start =
            share ? tiles - (kc + share * panels - 1) / (share * panels) : tiles;
        // When the next rows of a are contiguous, each panel prefetches a share.
        size_t even = 0;
        if (kc == n && iters) {
            even = (size_t)6 * ld / (iters * panels);
            if (even > 64) even = 64;
        }
        int done = 0;
        for (;;) {
            const int t = __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
            if (t >= tiles) break;
            const int i = first_row(t, tiles, (int)n);
            const int i1 = first_row(t + 1, tiles, (int)n);
            const int mr = i1 - i;
            const int coming = first_row(t + 2, tiles, (int)n) - i1;
            const kernel_fn f = kernels[mr - 1];
            const float *ap = a + i * n;
            // After the last tile, the next block starts again from the top.
            const float *an = coming ? a + i1 * n : a;
            const size_t stride = coming == 6 || !coming ? even : even * coming / 6;
            for (int p = 0; p < panels; p++) {
                float *cp = c + i * n + p * 16;
                const float *bp = buf + p * PANEL;
                const char *pf = (const char *)ap;
                size_t step = 0;
                if (stride && n >= 6) {
                    pf = (const char *)an + p * iters * stride;
                    step = stride;
                } else if (p < coming) {
                    pf = (const char *)(an + p * n);
                    step = UNROLL * sizeof(float);
                }

                int upto = t >= start ? done + share : done;
                if (upto > kc) upto = kc;
                for (int k = done; k < upto; k++) {
                    const float *s = nb + k * n;
                    for (int x = 0; x < NC / 16; x++) {
                        __builtin_prefetch(s + x * 16, 0, 2);
                        __builtin_prefetch(nbuf + k * 16 + x * PANEL, 0, 2);
                    }
                    __builtin_prefetch(s + NC - 1, 0, 2);
                }

                const int w = nc - p * 16;
                if (w >= 16) {
                    if (p == 0)
                        for (int r = 0; r < mr; r++)
                            __builtin_prefetch(cp + r * n, 1, 3);
                    for (int r = 0; r < mr; r++)
                        __builtin_prefetch(cp + r * n + 15, 1, 3);
                    f(cp, ld, ap, ld, bp, kc, acc, pf, step);
                } else {
                    float tmp[6 * 16] __attribute__((aligned(64))) = {0};
                    if (acc)
                        for (int r = 0; r < mr; r++)
                            memcpy(tmp + r * 16, cp + r * n, w * sizeof(float));
                    f(tmp, 16 * sizeof(float), ap, ld, bp, kc, acc, pf, step);
                    for (int r = 0; r < mr; r++)
                        memcpy(cp + r * n, tmp + r * 16, w * sizeof(float));
                }

                for (; done < upto; done++) copy_row(nbuf + done * 16, nb + done * n);
            }
        }
        return done;
    }

    // One thread's work on a group of column blocks; width counts the columns left.
    static void worker(float *c, const float *a, const float *b, int n, int kc,
                       int width, int cols, int acc, int (*counters)[32]) {
        float bufs[AHEAD ? 2 : 1][BUFFER] __attribute__((aligned(64)));
        float *cur = bufs[0], *other = bufs[AHEAD ? 1 : 0];
        const int tiles = (n + 5) / 6;
        const int nt = omp_get_num_threads(), id = omp_get_thread_num();
        const int lo = cols * id / nt;
        const int own = cols * (id + 1) / nt - lo;
        int ready = 0; // rows of the coming block that are already in cur
        // Own blocks first, then the others' blocks, backwards.
        for (int s = 0; s < cols; s++) {
            const int q = s < own ? lo + s : (lo + cols - 1 - (s - own)) % cols;
            const int left = tiles - __atomic_load_n(&counters[q][0], __ATOMIC_RELAXED);
            if (left < (s < own ? 1 : STEAL)) {
                ready = 0;
                continue;
            }
            const int j = q * NC;
            const int nc = width - j < NC ? width - j : NC;
            const float *nb =
                AHEAD && s + 1 < own && j + 2 * NC <= width ? b + j + NC : NULL;
            pack(cur, b + j, n, ready, kc, nc);
            ready = block(c + j, a, cur, n, kc, nc, acc, &counters[q][0], other, nb);
            if (ready) {
                float *swap = cur;
                cur = other;
                other = swap;
            }
        }
    }

    void matmul(float *c, const float *a, const float *b, int n) {
        for (int j0 = 0; j0 < n; j0 += GROUP * NC) {
            const int width = n - j0 < GROUP * NC ? n - j0 : GROUP * NC;
            const int cols = (width + NC - 1) / NC;
            for (int k0 = 0; k0 < n; k0 += KC) {
                const int kc = n - k0 < KC ? n - k0 : KC;
                int counters[GROUP][32] __attribute__((aligned(128)));
                for (int q = 0; q < cols; q++) counters[q][0] = 0;
    #pragma omp parallel if (n >= 64)
                worker(c + j0, a + k0, b + (ptrdiff_t)k0 * n + j0, n, kc, width,
                       cols, k0 > 0, counters);
            }
        }
    }
    ```

    ```json
    {"knobs": {"NC": [32, 64, 128], "UNROLL": [4, 8], "PFB": [0, 512], "AHEAD": [0, 1, 2, 4]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 331.4015468560001
