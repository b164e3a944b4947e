version: 1
ended: 1798210013.6499937
request:
  place:
    kernel: matmul
    stage: autonomous
    round: 4
    slot: 0
  messages:
  - role: user
    content: "Make this C kernel faster on the device below.\n\n## Device\n\n- device: AMD EPYC\n- instruction sets: x86_64 sse4_2 avx avx2 fma f16c\n- caches: L1 32K, L2 512K, L3 32768K\n- threads: 2\n- compiler: gcc (Debian 12.2.0-14+deb12u1) 12.2.0\n- compiler flags: -O3 -march=native -fopenmp -falign-functions=64 -falign-loops=64\n- cache: warm\n\n## Kernel\n\nIt is timed with c[512 x 512], a[512 x 512], b[512 x 512], n=512.\nThe original takes 386 ms.\nThe original is the specification:\n\n```c\n// Row-major c = a b, for square matrices.\nvoid matmul(float *c, const float *a, const float *b, int n) {\n    for (int i = 0; i < n; i++)\n        for (int j = 0; j < n; j++) {\n            float sum = 0;\n            for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];\n            c[i * n + j] = sum;\n        }\n}\n```\n\nThis is autonomous-3, the version to improve:\n\n```c\n#include <immintrin.h>\n#include <omp.h>\n#include <stddef.h>\n#include <string.h>\n\n#ifndef KC\n#define KC 512\n#endif\n#ifndef NC\n#define NC 64\n#endif\n#ifndef UNROLL\n#define UNROLL 8 /* 4 or 8 */\n#endif\n#ifndef PF_B\n#define PF_B 0 /* prefetch distance in bytes; 0 is off */\n#endif\n#ifndef PF_A\n#define PF_A 0\n#endif\n#ifndef STEAL\n#define STEAL 1\n#endif\n\n#define PANEL (KC * 16 + 16) /* floats between packed B panels */\n#define MIN_STEAL_ROWS 36    /* fewer rows do not repay packing B again */\n\n#define STR_(x) #x\n#define STR(x) STR_(x)\n\n/* ---- Full 6 x 16 tile ---- */\n\n#if PF_B\n#define FETCH_B(u) \"prefetcht0 \" STR(PF_B) \"+\" #u \"*64(%[b])\\n\\t\"\n#else\n#define FETCH_B(u) \"\"\n#endif\n\n#if PF_A\n#define FETCH_A \"prefetcht1 (%[next])\\n\\t\" \"add $4*\" STR(UNROLL) \", %[next]\\n\\t\"\n#else\n#define FETCH_A \"\"\n#endif\n\n#define ASM_ROW(u, addr, x, lo, hi)                        \\\n    \"vbroadcastss \" #u \"*4\" addr \", %%ymm\" #x \"\\n\\t\"       \\\n    \"vfmadd231ps %%ymm12, %%ymm\" #x \", %%ymm\" #lo \"\\n\\t\"   \\\n    \"vfmadd231ps %%ymm13, %%ymm\" #x \", %%ymm\" #hi \"\\n\\t\"\n\n#define STEP(u)                                            \\\n    \"vmovaps \" #u \"*64(%[b]), %%ymm12\\n\\t\"                 \\\n    \"vmovaps 32+\" #u \"*64(%[b]), %%ymm13\\n\\t\"              \\\n    ASM_ROW(u, \"(%[a])\", 14, 0, 1)                         \\\n    ASM_ROW(u, \"(%[a],%[lda],1)\", 15, 2, 3)                \\\n    ASM_ROW(u, \"(%[a],%[lda],2)\", 14, 4, 5)                \\\n    FETCH_B(u)                                             \\\n    ASM_ROW(u, \"(%[a3])\", 15, 6, 7)                        \\\n    ASM_ROW(u, \"(%[a3],%[lda],1)\", 14, 8, 9)               \\\n    ASM_ROW(u, \"(%[a3],%[lda],2)\", 15, 10, 11)\n\n#if UNROLL == 8\n#define STEPS STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)\n#elif UNROLL == 4\n#define STEPS STEP(0) STEP(1) STEP(2) STEP(3)\n#else\n#error \"UNROLL must be 4 or 8\"\n#endif\n\n#define PAIRS(F) F(0, 1) F(2, 3) F(4, 5) F(6, 7) F(8, 9) F(10, 11)\n\n#define ASM_ZERO(lo, hi)                                           \\\n    \"vxorps %%xmm\" #lo \", %%xmm\" #lo \", %%xmm\" #lo \"\\n\\t\"          \\\n    \"vxorps %%xmm\" #hi \", %%xmm\" #hi \", %%xmm\" #hi \"\\n\\t\"\n\n#define ASM_ADD(lo, hi)                                            \\\n    \"vaddps (%[a]), %%ymm\" #lo \", %%ymm\" #lo \"\\n\\t\"                \\\n    \"vaddps 32(%[a]), %%ymm\" #hi \", %%ymm\" #hi \"\\n\\t\"              \\\n    \"add %[ldc], %[a]\\n\\t\"\n\n#define ASM_STORE(lo, hi)                                          \\\n    \"vmovups %%ymm\" #lo \", (%[c])\\n\\t\"                             \\\n    \"vmovups %%ymm\" #hi \", 32(%[c])\\n\\t\"                           \\\n    \"add %[ldc], %[c]\\n\\t\"\n\nstatic __attribute__((noinline)) void\nkernel6(float *c, ptrdiff_t ldc, const float *a, ptrdiff_t lda,\n        const float *b, int kc, int add, const float *next) {\n    for (int r = 0; r < 6; r++) {\n        __builtin_prefetch(c + r * ldc, 1, 3);\n        __builtin_prefetch(c + r * ldc + 15, 1, 3);\n    }\n    const float *a3 = a + 3 * lda;\n    long k = kc;\n    __asm__ volatile(\n        PAIRS(ASM_ZERO)\n        \"sub $\" STR(UNROLL) \", %[k]\\n\\t\"\n        \"jl 2f\\n\\t\"\n        \".p2align 6\\n\"\n        \"1:\\n\\t\"\n        STEPS\n        FETCH_A\n        \"add $4*\" STR(UNROLL) \", %[a]\\n\\t\"\n        \"add $4*\" STR(UNROLL) \", %[a3]\\n\\t\"\n        \"add $64*\" STR(UNROLL) \", %[b]\\n\\t\"\n        \"sub $\" STR(UNROLL) \", %[k]\\n\\t\"\n        \"jge 1b\\n\"\n        \"2:\\n\\t\"\n        \"add $\" STR(UNROLL) \", %[k]\\n\\t\"\n        \"jz 4f\\n\"\n        \"3:\\n\\t\"\n        STEP(0)\n        \"add $4, %[a]\\n\\t\"\n        \"add $4, %[a3]\\n\\t\"\n        \"add $64, %[b]\\n\\t\"\n        \"dec %[k]\\n\\t\"\n        \"jnz 3b\\n\"\n        \"4:\\n\\t\"\n        \"test %[acc], %[acc]\\n\\t\"\n        \"jz 5f\\n\\t\"\n        \"mov %[c], %[a]\\n\\t\" /* a is free now: use it to walk over c */\n        PAIRS(ASM_ADD)\n        \"5:\\n\\t\"\n        PAIRS(ASM_STORE)\n        : [a] \"+&r\"(a), [a3] \"+&r\"(a3), [b] \"+&r\"(b), [c] \"+&r\"(c),\n          [k] \"+&r\"(k), [next] \"+&r\"(next)\n        : [lda] \"r\"(lda * 4), [ldc] \"r\"(ldc * 4), [acc] \"r\"(add)\n        : \"cc\", \"memory\", \"xmm0\", \"xmm1\", \"xmm2\", \"xmm3\", \"xmm4\", \"xmm5\",\n          \"xmm6\", \"xmm7\", \"xmm8\", \"xmm9\", \"xmm10\", \"xmm11\", \"xmm12\", \"xmm13\",\n          \"xmm14\", \"xmm15\");\n}\n\n/* ---- Leftover rows ---- */\n\n#define ROWS(F) F(0) F(1) F(2) F(3) F(4)\n\n#define ROW_INIT(r) \\\n    __m256 lo##r = _mm256_setzero_ps(), hi##r = _mm256_setzero_ps();\n\n#define ROW_FMA(r)                                                    \\\n    if (r < mr) {                                                     \\\n        __m256 x = _mm256_set1_ps(a[r * lda]);                        \\\n        lo##r = _mm256_fmadd_ps(x, b0, lo##r);                        \\\n        hi##r = _mm256_fmadd_ps(x, b1, hi##r);                        \\\n    }\n\n#define ROW_ADD(r)                                                      \\\n    if (r < mr) {                                                       \\\n        lo##r = _mm256_add_ps(lo##r, _mm256_loadu_ps(c + r * ldc));     \\\n        hi##r = _mm256_add_ps(hi##r, _mm256_loadu_ps(c + r * ldc + 8)); \\\n    }\n\n#define ROW_STORE(r)                                                  \\\n    if (r < mr) {                                                     \\\n        _mm256_storeu_ps(c + r * ldc, lo##r);                         \\\n        _mm256_storeu_ps(c + r * ldc + 8, hi##r);                     \\\n    }\n\n/* One mr x 16 tile; mr is a constant after inlining. */\nstatic inline __attribute__((always_inline)) void\ntile(const int mr, float *c, ptrdiff_t ldc, const float *a, ptrdiff_t lda,\n     const float *b, int kc, int add) {\n    ROWS(ROW_INIT)\n    for (int k = 0; k < kc; k++, b += 16, a++) {\n        __m256 b0 = _mm256_load_ps(b);\n        __m256 b1 = _mm256_load_ps(b + 8);\n        ROWS(ROW_FMA)\n    }\n    if (add) {\n        ROWS(ROW_ADD)\n    }\n    ROWS(ROW_STORE)\n}\n\ntypedef void (*kernel_fn)(float *, ptrdiff_t, const float *, ptrdiff_t,\n                          const float *, int, int, const float *);\n\n#define KERNEL(m)                                                     \\\n    static void kernel##m(float *c, ptrdiff_t ldc, const float *a,    \\\n                          ptrdiff_t lda, const float *b, int kc,      \\\n                          int add, const float *next) {               \\\n        (void)next;                                                   \\\n        tile(m, c, ldc, a, lda, b, kc, add);                          \\\n    }\nKERNEL(1)\nKERNEL(2)\nKERNEL(3)\nKERNEL(4)\nKERNEL(5)\n\nstatic const kernel_fn kernels[6] = {kernel1, kernel2, kernel3,\n                                     kernel4, kernel5, kernel6};\n\n/* ---- Packing and work split ---- */\n\nstatic void pack_b(float *dst, const float *b, ptrdiff_t ld, int kc, int nc) {\n    const int full = nc / 16, rest = nc % 16;\n    for (int k = 0; k < kc; k++) {\n        const float *s = b + k * ld;\n        const float *ahead = k + 6 < kc ? s + 6 * ld : s;\n        float *d = dst + k * 16;\n        for (int p = 0; p < full; p++) {\n            __builtin_prefetch(ahead + p * 16, 0, 3);\n            _mm256_store_ps(d + p * PANEL, _mm256_loadu_ps(s + p * 16));\n            _mm256_store_ps(d + p * PANEL + 8, _mm256_loadu_ps(s + p * 16 + 8));\n        }\n        __builtin_prefetch(ahead + nc - 1, 0, 3);\n        if (rest) {\n            d += full * PANEL;\n            _mm256_store_ps(d, _mm256_setzero_ps());\n            _mm256_store_ps(d + 8, _mm256_setzero_ps());\n            memcpy(d, s + full * 16, (size_t)rest * sizeof(float));\n        }\n    }\n}\n\n/* First unclaimed row of a column block, on a cache line of its own. */\ntypedef struct {\n    int row;\n    char pad[60];\n} cursor;\n\n/* Claims and computes row strips of one column block until none are left. */\nstatic __attribute__((noinline)) void\ncolumn_block(float *c, const float *a, const float *b, int n, int nc, int kc,\n             int add, int *row) {\n    float bp[(NC / 16) * PANEL + PF_B / 4] __attribute__((aligned(64)));\n    float tmp[6 * 16] __attribute__((aligned(64)));\n    const ptrdiff_t ld = n;\n    const int panels = (nc + 15) / 16;\n\n    pack_b(bp, b, ld, kc, nc);\n    for (;;) {\n        const int i = __atomic_fetch_add(row, 6, __ATOMIC_RELAXED);\n        if (i >= n) break;\n        const int mr = n - i < 6 ? n - i : 6;\n        const kernel_fn kernel = kernels[mr - 1];\n        const float *strip = a + i * ld;\n        for (int p = 0; p < panels; p++) {\n            /* The last six panels each prefetch one row of the next strip. */\n            const int r_next = 6 + (panels - 1 - p);\n            const float *next =\n                r_next < 12 && i + r_next < n ? strip + r_next * ld : strip;\n            float *ct = c + i * ld + p * 16;\n            const int w = nc - p * 16;\n            if (w >= 16) {\n                kernel(ct, ld, strip, ld, bp + p * PANEL, kc, add, next);\n            } else {\n                kernel(tmp, 16, strip, ld, bp + p * PANEL, kc, 0, next);\n                for (int r = 0; r < mr; r++)\n                    for (int j = 0; j < w; j++) {\n                        float v = tmp[r * 16 + j];\n                        if (add) v += ct[r * ld + j];\n                        ct[r * ld + j] = v;\n                    }\n            }\n        }\n    }\n    _mm256_zeroupper();\n}\n\n// Row-major c = a b, for square matrices.\nvoid matmul(float *c, const float *a, const float *b, int n) {\n    if (n <= 0) return;\n    const int blocks = (n + NC - 1) / NC;\n    cursor cursors[blocks];\n\n    for (int k0 = 0; k0 < n; k0 += KC) {\n        const int kc = n - k0 < KC ? n - k0 : KC;\n        for (int t = 0; t < blocks; t++) cursors[t].row = 0;\n#pragma omp parallel if (blocks > 1 && n >= 96)\n        {\n            const long id = omp_get_thread_num();\n            const long threads = omp_get_num_threads();\n            const int first = (int)(id * blocks / threads);\n            const int own = (int)((id + 1) * blocks / threads) - first;\n            const int visits = STEAL ? blocks : own;\n            /* Own blocks forwards, then the other threads' blocks backwards. */\n            for (int s = 0; s < visits; s++) {\n                const int t = s < own\n                                  ? first + s\n                                  : (first + blocks - 1 - (s - own)) % blocks;\n                int *row = &cursors[t].row;\n                const int left = n - __atomic_load_n(row, __ATOMIC_RELAXED);\n                if (left < (s < own ? 1 : MIN_STEAL_ROWS)) continue;\n                const int j0 = t * NC;\n                column_block(c + j0, a + k0, b + (ptrdiff_t)k0 * n + j0, n,\n                             n - j0 < NC ? n - j0 : NC, kc, k0 > 0, row);\n            }\n        }\n    }\n}\n```\n\nIt takes 1.95 ms. Touching each argument once in that time is 1.61 GB/s; a plain copy of as much data reaches 21.3 GB/s here.\n\nThe best time in ms at each value of each knob:\n- NC: 64 -> 1.9, 96 -> 2.01, 128 -> 1.92\n- UNROLL: 4 -> 1.92, 8 -> 1.9\n- PF_B: 0 -> 1.92, 512 -> 1.9\n- PF_A: 0 -> 1.92, 1 -> 1.9\n- STEAL: 0 -> 2.06, 1 -> 1.9\n\nThe compiler's remarks:\nline 250: loop vectorized using 32 byte vectors\n\n## Tried so far\n\n### autonomous-2, from original\nThe only measurement so far is the original's 386 ms, which fits the diagnosis of strided misses on `b` and a serial sum. With three rewrites left, I am merging threading into the first step and exposing the blocking choices as knobs. The code below has not been compiled or timed. 1. **Packed 6x16 AVX2/FMA microkernel on both threads (carried out here; estimated 1.5-3 ms).** - Keep the tile in 12 accumulators, with shorter variants for leftover rows and a temporary for partial columns. - Give ea\nOutcome: 48 configurations, best 2.22 ms, 123.31x (50.92 to 298.62) against original: confirmed\n\n### autonomous-3, from autonomous-2\nThe sweep favours KC=512, NC=128, reading A in place and no burst prefetching. Its best time, 1.86 ms, is about 144 GFLOP/s, against an estimated two-core peak of about 200. More packing does not help, so I am dropping interleaved A packing and moving the inner loop forward. The gap between 1.86 and 2.22 ms suggests that the threads may also run unevenly. The code below has not been compiled or timed. 1. **Hand-scheduled kernel and work stealing (carried out here; estimated 1.5-1.9 ms).** - Fix \nOutcome: 48 configurations, best 1.95 ms, 1.11x (1.06 to 1.16) against autonomous-2: confirmed\n\n\n## Task\n\nThis is your plan so far:\n\n```text\nThe sweep favours KC=512, NC=128, reading A in place and no burst prefetching. Its best time, 1.86 ms, is about 144 GFLOP/s, against an estimated two-core peak of about 200. More packing does not help, so I am dropping interleaved A packing and moving the inner loop forward. The gap between 1.86 and 2.22 ms suggests that the threads may also run unevenly. The code below has not been compiled or timed.\n\n1. **Hand-scheduled kernel and work stealing (carried out here; estimated 1.5-1.9 ms).**\n   - Fix KC at 512 and read A in place.\n   - Write the 6x16 tile in assembly, so that it has no spills or register moves.\n   - Spread the prefetches for B and the next A strip through the FMA loop, and prefetch ahead while packing B.\n   - Claim row strips through atomic counters, so that a thread that finishes early helps the other.\n2. **Final polish from the sweep.** Keep the winning options, then try packing B on first use, and a 4x24 tile if the kernel is still well below peak.\n```\n\n1 rewrite is left, this one included. Revise the plan in the light of the measurements, and carry out its first step.\n\n## Rules\n\n- Keep the entry point `void matmul(float *c, const float *a, const float *b, int n)`, and give one complete source file.\n- Every argument must end as the original leaves it, for every size from 1 up (odd and non-square too) and any data. Outputs may hold junk on entry. Float sums may be reordered, but the error must stay within a few times the original's own rounding error, for small results too.\n- Arrays are aligned only to their element size, and nothing outside them may be read or written. No two overlap.\n- No data races, and no state kept between launches.\n- OpenMP and this processor's intrinsics are available. Any number of threads must work. Link nothing but the C library and libm.\n- Make each choice that is worth measuring (tile sizes, unrolling, variants) a knob: a macro with a default, `#ifndef NAME` / `#define NAME value` / `#endif`. We sweep the knobs. Every combination must be right, unless a restriction rules it out.\n\n## Reply\n\nGive the revised plan as a numbered list, with the step that you carry out first.\nThen give the source in one fenced code block, and last the values to try, at most 48 combinations, like this:\n\n```json\n{\"knobs\": {\"TILE\": [16, 32, 64], \"UNROLL\": [1, 4]}, \"restrictions\": [\"TILE % UNROLL == 0\"]}\n```"
  parent: autonomous-3
reply:
  text: |
    Work stealing gave the only clear gain (2.06 to 1.9 ms). Unrolling and prefetching move the time by about 1%, so the inner loop does not seem to be waiting on loads. I am dropping the 4x24 tile, which would need more L2 traffic. Strassen-type methods would break the error rule for small results. What remains is the time spent outside the FMA loop. The code below has not been compiled or timed.

    1. **Hide the packing of B and cut the claiming cost (carried out here; estimated 1.75-1.9 ms).**
       - Pack the next B block into a second buffer while the current block is computed. Prefetch a few strided rows before each tile and copy them after it, so that the misses overlap the FMAs.
       - Start that packing as late as possible, so that the result is still in L2 when it is needed.
       - Claim several strips per atomic operation, and single strips near the end of a block.
       - Keep the previous schedule in the sweep as `AHEAD=0, CLAIM=1`.
    2. **Keep the best configuration of the sweep.** No rewrites remain.

    ```c
    #include <immintrin.h>
    #include <omp.h>
    #include <stddef.h>
    #include <string.h>

    #ifndef NC
    #define NC 64
    #endif
    #ifndef AHEAD
    #define AHEAD 2 /* rows of the next B block packed per tile; 0 is off */
    #endif
    #ifndef CLAIM
    #define CLAIM 4 /* strips claimed at once, away from the end of a block */
    #endif
    #ifndef PF_B
    #define PF_B 512 /* prefetch distance in bytes; 0 is off */
    #endif
    #ifndef PF_A
    #define PF_A 1
    #endif

    #define KC 512
    #define PANEL (KC * 16 + 16)      /* floats between packed B panels */
    #define BLOCK ((NC / 16) * PANEL) /* floats in a packed B block */
    #define MIN_STEAL_ROWS 36         /* fewer rows do not repay packing B again */

    #define STR_(x) #x
    #define STR(x) STR_(x)

    /* ---- Full 6 x 16 tile ---- */

    #if PF_B
    #define FETCH_B(u) "prefetcht0 " STR(PF_B) "+" #u "*64(%[b])\n\t"
    #else
    #define FETCH_B(u) ""
    #endif

    #if PF_A
    #define FETCH_A "prefetcht1 (%[next])\n\t" "add $32, %[next]\n\t"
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
            "sub $8, %[k]\n\t"
            "jl 2f\n\t"
            ".p2align 6\n"
            "1:\n\t"
            STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)
            FETCH_A
            "add $32, %[a]\n\t"
            "add $32, %[a3]\n\t"
            "add $512, %[b]\n\t"
            "sub $8, %[k]\n\t"
            "jge 1b\n"
            "2:\n\t"
            "add $8, %[k]\n\t"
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

    /* ---- Packing ---- */

    static inline int imin(int x, int y) { return x < y ? x : y; }

    /* A block of B whose first `done` rows are packed. */
    typedef struct {
        float *dst;
        const float *src;
        int nc, done;
    } b_block;

    static inline void fetch_row(const float *s, int nc) {
        for (int j = 0; j < nc; j += 16) __builtin_prefetch(s + j, 0, 3);
        __builtin_prefetch(s + nc - 1, 0, 3);
    }

    /* Packs rows up to, but not including, `end`. */
    static inline void pack_until(b_block *blk, ptrdiff_t ld, int end) {
        const int nc = blk->nc, full = nc / 16, rest = nc % 16;
        const float *src = blk->src;
        float *dst = blk->dst;
        for (int k = blk->done; k < end; k++) {
            const float *s = src + k * ld;
            const float *ahead = k + 6 < end ? s + 6 * ld : s;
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
        blk->done = end;
    }

    /* ---- Work split ---- */

    /* First unclaimed row of a column block, on a cache line of its own. */
    typedef struct {
        int row;
        char pad[60];
    } cursor;

    /* Claims and computes row strips of one column block until none are left.
       Packs `coming`, if there is one, between the tiles. */
    static __attribute__((noinline)) void
    column_block(float *c, const float *a, b_block *cur, b_block *coming, int n,
                 int kc, int add, int *row) {
        float tmp[6 * 16] __attribute__((aligned(64)));
        const ptrdiff_t ld = n;
        const int nc = cur->nc, panels = (nc + 15) / 16;
        const float *bp = cur->dst;
        /* Start just early enough to finish together with this block. */
        const int pack_from = n - 6 * (kc / (panels * (AHEAD ? AHEAD : 1)) + 2);

        pack_until(cur, ld, kc);
        for (int i = 0, claimed = 0;; i += 6) {
            if (i >= claimed) {
                const int left = n - __atomic_load_n(row, __ATOMIC_RELAXED);
                const int take = left >= 18 * CLAIM ? 6 * CLAIM : 6;
                i = __atomic_fetch_add(row, take, __ATOMIC_RELAXED);
                claimed = i + take;
            }
            if (i >= n) break;
            const int mr = imin(n - i, 6);
            const kernel_fn kernel = kernels[mr - 1];
            const float *strip = a + i * ld;
            for (int p = 0; p < panels; p++) {
                int pack_end = 0;
                if (AHEAD && coming && i >= pack_from && coming->done < kc) {
                    pack_end = imin(coming->done + AHEAD, kc);
                    for (int k = coming->done; k < pack_end; k++)
                        fetch_row(coming->src + k * ld, coming->nc);
                }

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

                if (pack_end) pack_until(coming, ld, pack_end);
            }
        }
        _mm256_zeroupper();
    }

    /* One thread's share of one slice of k. */
    static __attribute__((noinline)) void
    worker(float *c, const float *a, const float *b, int n, int kc, int add,
           cursor *cursors, int blocks, long id, long threads) {
        float buf[(AHEAD ? 2 : 1) * BLOCK + PF_B / 4] __attribute__((aligned(64)));
        const int first = (int)(id * blocks / threads);
        const int own = (int)((id + 1) * blocks / threads) - first;
        b_block coming = {buf, NULL, 0, 0};
        int coming_index = -1;

        /* Own blocks forwards, then the other threads' blocks backwards. */
        for (int s = 0; s < blocks; s++) {
            const int t =
                s < own ? first + s : (first + blocks - 1 - (s - own)) % blocks;
            int *row = &cursors[t].row;
            const int left = n - __atomic_load_n(row, __ATOMIC_RELAXED);
            if (left < (s < own ? 1 : MIN_STEAL_ROWS)) continue;

            const int j0 = t * NC;
            b_block cur = {coming.dst, b + j0, imin(n - j0, NC),
                           t == coming_index ? coming.done : 0};
            coming_index = -1;
    #if AHEAD
            if (s + 1 < own) {
                coming_index = t + 1;
                coming.dst = cur.dst == buf ? buf + BLOCK : buf;
                coming.src = b + j0 + NC;
                coming.nc = imin(n - j0 - NC, NC);
                coming.done = 0;
            }
    #endif
            column_block(c + j0, a, &cur, coming_index >= 0 ? &coming : NULL, n,
                         kc, add, row);
        }
    }

    // Row-major c = a b, for square matrices.
    void matmul(float *c, const float *a, const float *b, int n) {
        if (n <= 0) return;
        const int blocks = (n + NC - 1) / NC;
        cursor cursors[blocks];

        for (int k0 = 0; k0 < n; k0 += KC) {
            const int kc = imin(n - k0, KC);
            for (int t = 0; t < blocks; t++) cursors[t].row = 0;
    #pragma omp parallel if (blocks > 1 && n >= 96)
            {
                worker(c, a + k0, b + (ptrdiff_t)k0 * n, n, kc, k0 > 0, cursors,
                       blocks, omp_get_thread_num(), omp_get_num_threads());
            }
        }
    }
    ```

    ```json
    {"knobs": {"NC": [32, 64, 128], "AHEAD": [0, 1, 2, 4], "CLAIM": [1, 4], "PF_B": [512], "PF_A": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 291.33457807800005
