version: 1
ended: 1798210210.359411
request:
  place:
    kernel: convolution
    stage: autonomous
    round: 4
    slot: 0
  messages:
  - role: user
    content: "Make this C kernel faster on the device below.\n\n## Device\n\n- device: AMD EPYC\n- instruction sets: x86_64 sse4_2 avx avx2 fma f16c\n- caches: L1 32K, L2 512K, L3 32768K\n- threads: 2\n- compiler: gcc (Debian 12.2.0-14+deb12u1) 12.2.0\n- compiler flags: -O3 -march=native -fopenmp -falign-functions=64 -falign-loops=64\n- cache: warm\n\n## Kernel\n\nIt is timed with out[768 x 768], image[774 x 774], filter[7 x 7], rows=768, cols=768, size=7.\nThe original takes 64.4 ms.\nThe original is the specification:\n\n```c\n// Slides a square filter of `size` over an image that is `size - 1` larger than the output each way.\nvoid convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {\n    for (int i = 0; i < rows; i++)\n        for (int j = 0; j < cols; j++) {\n            float sum = 0;\n            for (int u = 0; u < size; u++)\n                for (int v = 0; v < size; v++) sum += image[(i + u) * (cols + size - 1) + j + v] * filter[u * size + v];\n            out[i * cols + j] = sum;\n        }\n}\n```\n\nThis is autonomous-3, the version to improve:\n\n```c\n#include <immintrin.h>\n#include <omp.h>\n#include <stddef.h>\n\n#ifndef ORDER\n#define ORDER 1 /* 0: rolled columns; 1: unrolled; 2: unrolled and overlapped */\n#endif\n#ifndef PF\n#define PF 0 /* next band: 0 nothing, 1 input, 2 input and output */\n#endif\n#ifndef NEAR\n#define NEAR 0 /* L1 prefetch distance in floats; 0: off */\n#endif\n#ifndef STEAL\n#define STEAL 1\n#endif\n\n#define TR 5\n#define TW 16\n#define MAXP 64\n#define PERIOD (ORDER == 2 ? 7 : TR + 6)\n#define PASSES (ORDER == 2 ? 8 : 7)\n#define UNROLL _Pragma(\"GCC unroll 32\")\n#define PIN(x) __asm__ volatile(\"\" : \"+x\"(x))\n#define PINR(x) __asm__ volatile(\"\" : \"+r\"(x))\n\n/* Apply tile input row R, found at P, to every output row that needs it. */\n#define APPLY(P, R)                                                      \\\n    do {                                                                 \\\n        UNROLL                                                           \\\n        for (int c = 0; c < 2; c++) {                                    \\\n            __m256 x = _mm256_loadu_ps((P) + 8 * c);                     \\\n            PIN(x);                                                      \\\n            UNROLL                                                       \\\n            for (int a = TR - 1; a >= 0; a--) {                          \\\n                const int u = (R) - a;                                   \\\n                if (u >= 0 && u < 7) {                                   \\\n                    __m256 s = acc[a][c];                                \\\n                    const __m256 t = tap[u];                             \\\n                    __asm__ volatile(\"vfmadd231ps %2, %1, %0\"            \\\n                                     : \"+x\"(s) : \"x\"(x), \"x\"(t));        \\\n                    acc[a][c] = s;                                       \\\n                }                                                        \\\n            }                                                            \\\n        }                                                                \\\n    } while (0)\n\nstatic inline __attribute__((always_inline)) void\ntile7(float *out, const float *img, const float *f, ptrdiff_t cols, ptrdiff_t w,\n      const float *pi, const float *po, ptrdiff_t nd) {\n    __m256 acc[TR][2], tap[7];\n    UNROLL\n    for (int a = 0; a < TR; a++) {\n        acc[a][0] = _mm256_setzero_ps();\n        acc[a][1] = _mm256_setzero_ps();\n    }\n    UNROLL\n    for (int u = 0; u < 7; u++) tap[u] = _mm256_setzero_ps();\n\n    const float *p = img;\n#if ORDER == 0\n#pragma GCC unroll 1\n#else\n#pragma GCC unroll 8\n#endif\n    for (int v = 0; v < PASSES; v++) {\n        const float *q = p; /* overlapped order: row 7 of the previous column */\n        (void)q;\n        p = img + v;\n        if (v < TR) {\n            if (PF >= 1) __builtin_prefetch(pi + 16 * v, 0, 2);\n            if (PF >= 2) __builtin_prefetch(po + 16 * v, 0, 2);\n        }\n        UNROLL\n        for (int r = 0; r < PERIOD; r++) {\n#if ORDER == 2\n            if (v > 0 && r + 7 < TR + 6) {\n                PINR(q);\n                if (NEAR && v == r + 1) __builtin_prefetch(q + nd, 0, 3);\n                APPLY(q, r + 7);\n                if (r + 7 < TR + 5) q += w;\n            }\n#endif\n            if (v < 7) {\n                PINR(p);\n                if (r < 7) {\n                    PINR(f);\n                    tap[r] = _mm256_set1_ps(f[r * 7 + v]);\n                }\n                if (NEAR && (ORDER == 0 || v == r % 7))\n                    __builtin_prefetch(p + nd, 0, 3);\n                APPLY(p, r);\n                if (r < TR + 5) p += w;\n            }\n        }\n    }\n\n    UNROLL\n    for (int a = 0; a < TR; a++) {\n        PINR(out);\n        _mm256_storeu_ps(out, acc[a][0]);\n        _mm256_storeu_ps(out + 8, acc[a][1]);\n        if (NEAR) __builtin_prefetch(out + nd, 0, 3);\n        if (a < TR - 1) out += cols;\n    }\n}\n\n/* TR output rows; needs cols >= TW. `more`: a full band follows this one. */\nstatic __attribute__((noinline)) void\nband7(float *out, const float *img, const float *f, ptrdiff_t cols, int more) {\n    const ptrdiff_t w = cols + 6;\n    const float *pi = more ? img + (TR + 6) * w : img;\n    const float *po = more ? out + TR * cols : out;\n    const ptrdiff_t nd = more ? NEAR : 0;\n    for (ptrdiff_t j0 = 0; j0 < cols; j0 += TW) {\n        /* The last tile may overlap the previous one, within the same thread. */\n        const ptrdiff_t j = j0 + TW <= cols ? j0 : cols - TW;\n        tile7(out + j, img + j, f, cols, w, pi + j * TR, po + j * TR, nd);\n    }\n}\n\n/* Band b. The last full band also takes the leftover rows, by overlapping. */\nstatic inline void do_band(float *out, const float *img, const float *f,\n                           ptrdiff_t rows, ptrdiff_t n, ptrdiff_t b) {\n    ptrdiff_t i = b * TR;\n    const int more = i + 2 * TR <= rows;\n    band7(out + i * n, img + i * (n + 6), f, n, more);\n    if (!more && i + TR < rows) {\n        i = rows - TR;\n        band7(out + i * n, img + i * (n + 6), f, n, 0);\n    }\n}\n\n/* One output row, for any filter size and width. */\nstatic void row_any(float *restrict out, const float *restrict img,\n                    const float *restrict f, ptrdiff_t cols, ptrdiff_t size) {\n    const ptrdiff_t w = cols + size - 1;\n    ptrdiff_t j = 0;\n    for (; j + 64 <= cols; j += 64) {\n        __m256 s[8];\n        UNROLL\n        for (int c = 0; c < 8; c++) s[c] = _mm256_setzero_ps();\n        for (ptrdiff_t u = 0; u < size; u++)\n            for (ptrdiff_t v = 0; v < size; v++) {\n                const __m256 t = _mm256_set1_ps(f[u * size + v]);\n                const float *p = img + u * w + j + v;\n                UNROLL\n                for (int c = 0; c < 8; c++)\n                    s[c] = _mm256_fmadd_ps(_mm256_loadu_ps(p + 8 * c), t, s[c]);\n            }\n        UNROLL\n        for (int c = 0; c < 8; c++) _mm256_storeu_ps(out + j + 8 * c, s[c]);\n    }\n    for (; j + 8 <= cols; j += 8) {\n        __m256 s = _mm256_setzero_ps();\n        for (ptrdiff_t u = 0; u < size; u++)\n            for (ptrdiff_t v = 0; v < size; v++)\n                s = _mm256_fmadd_ps(_mm256_loadu_ps(img + u * w + j + v),\n                                    _mm256_set1_ps(f[u * size + v]), s);\n        _mm256_storeu_ps(out + j, s);\n    }\n    for (; j < cols; j++) {\n        float s = 0;\n        for (ptrdiff_t u = 0; u < size; u++)\n            for (ptrdiff_t v = 0; v < size; v++)\n                s += img[u * w + j + v] * f[u * size + v];\n        out[j] = s;\n    }\n}\n\nvoid convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {\n    if (rows <= 0 || cols <= 0) return;\n    const ptrdiff_t n = cols, w = n + size - 1;\n\n    if (size != 7 || cols < TW || rows < TR) {\n#pragma omp parallel for schedule(static)\n        for (int i = 0; i < rows; i++)\n            row_any(out + i * n, image + i * w, filter, n, size);\n        return;\n    }\n\n    const int bands = rows / TR;\n#if STEAL\n    /* One ticket per band: the owner works from the front, others from the back. */\n    struct __attribute__((aligned(64))) { int taken, stolen; } slot[MAXP];\n    int parts = omp_get_max_threads();\n    if (parts > MAXP) parts = MAXP;\n    for (int k = 0; k < parts; k++) slot[k].taken = slot[k].stolen = 0;\n\n#pragma omp parallel\n    {\n        const int id = omp_get_thread_num();\n        for (int k = 0; k < parts; k++) {\n            const int s = (id + k) % parts;\n            const int lo = (int)((long long)bands * s / parts);\n            const int hi = (int)((long long)bands * (s + 1) / parts);\n            int next = lo;\n            while (__atomic_fetch_add(&slot[s].taken, 1, __ATOMIC_RELAXED) < hi - lo) {\n                int b;\n                if (s == id)\n                    b = next++;\n                else\n                    b = hi - 1 - __atomic_fetch_add(&slot[s].stolen, 1, __ATOMIC_RELAXED);\n                do_band(out, image, filter, rows, n, b);\n            }\n        }\n    }\n#else\n#pragma omp parallel for schedule(static)\n    for (int b = 0; b < bands; b++) do_band(out, image, filter, rows, n, b);\n#endif\n}\n```\n\nIt takes 0.406 ms. Touching each argument once in that time is 11.7 GB/s; a plain copy of as much data reaches 27.3 GB/s here.\n\nThe best time in ms at each value of each knob:\n- ORDER: 0 -> 0.474, 1 -> 0.406, 2 -> 0.418\n- PF: 0 -> 0.406, 1 -> 0.418, 2 -> 0.422\n- NEAR: 0 -> 0.406, 32 -> 0.422, 64 -> 0.418\n- STEAL: 0 -> 0.458, 1 -> 0.406\n\nThe compiler's remarks:\nline 165: loop vectorized using 32 byte vectors\nline 188: loop vectorized using 32 byte vectors\n\n## Tried so far\n\n### autonomous-2, from original\nThe only measurement so far is the original's, so the diagnosis stands: it is latency-bound, and the floor is FMA throughput. With three rewrites left, I moved the tile shapes and prefetching into the first sweep. This code has not been compiled or timed. 1. **Vectorize across output columns with a register tile, on both threads (carried out here).** - The `size == 7` path computes `TR` rows x `TV` vectors per tile, with the filter column loop kept rolled. - Each image vector is loaded once per \nOutcome: 28 configurations, best 0.492 ms, 51.90x (47.63 to 56.55) against original: confirmed\n\n### autonomous-3, from autonomous-2\nThe FMA floor is about 0.27 ms on two separate cores, or about 0.5 ms if the threads share one. Prefetching gained 20%, so stalls probably still matter. I keep the winning 5 x 2 tile and work on those stalls. This code has not been compiled or timed. 1. **Keep the FMA pipes full in the 5 x 2 tile (carried out here).** - `ORDER=2` overlaps the last rows of one filter column with the first rows of the next. Every steady-state step then updates all ten accumulators once, which removes the latency-b\nOutcome: 42 configurations, best 0.406 ms, 1.28x (1.18 to 1.38) against autonomous-2: confirmed\n\n\n## Task\n\nThis is your plan so far:\n\n```text\nThe FMA floor is about 0.27 ms on two separate cores, or about 0.5 ms if the threads share one. Prefetching gained 20%, so stalls probably still matter. I keep the winning 5 x 2 tile and work on those stalls. This code has not been compiled or timed.\n\n1. **Keep the FMA pipes full in the 5 x 2 tile (carried out here).**\n   - `ORDER=2` overlaps the last rows of one filter column with the first rows of the next. Every steady-state step then updates all ten accumulators once, which removes the latency-bound ramp in each column. `ORDER=0` is the old order, and `ORDER=1` is the old order unrolled.\n   - The next band's prefetches are spread through the tile instead of issued in a burst. `PF` selects input only, or input and output.\n   - `NEAR` adds a short-range L1 prefetch, since a band does not fit in L1.\n   - `STEAL` lets a thread that finishes early take bands from the far end of another thread's range.\n   - Leftover rows use the fast tile too.\n2. **Refine the winner.** Tune prefetch distances, store alignment and address arithmetic. If all variants stay near 0.49 ms, the likely limit is one shared core's FMA rate.\n3. **Consider a fast FIR step only with an accuracy guard.** Its cancellation can break the error bound for small results, and it saves only about a fifth of the FMAs.\n```\n\n1 rewrite is left, this one included. Revise the plan in the light of the measurements, and carry out its first step.\n\n## Rules\n\n- Keep the entry point `void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size)`, and give one complete source file.\n- Every argument must end as the original leaves it, for every size from 1 up (odd and non-square too) and any data. Outputs may hold junk on entry. Float sums may be reordered, but the error must stay within a few times the original's own rounding error, for small results too.\n- Arrays are aligned only to their element size, and nothing outside them may be read or written. No two overlap.\n- No data races, and no state kept between launches.\n- OpenMP and this processor's intrinsics are available. Any number of threads must work. Link nothing but the C library and libm.\n- Make each choice that is worth measuring (tile sizes, unrolling, variants) a knob: a macro with a default, `#ifndef NAME` / `#define NAME value` / `#endif`. We sweep the knobs. Every combination must be right, unless a restriction rules it out.\n\n## Reply\n\nGive the revised plan as a numbered list, with the step that you carry out first.\nThen give the source in one fenced code block, and last the values to try, at most 48 combinations, like this:\n\n```json\n{\"knobs\": {\"TILE\": [16, 32, 64], \"UNROLL\": [1, 4]}, \"restrictions\": [\"TILE % UNROLL == 0\"]}\n```"
  parent: autonomous-3
reply:
  text: |
    At 0.406 ms the kernel is below the shared-core floor, so the threads very likely run on separate cores, at about two thirds of FMA peak. Input prefetching no longer helps, while unrolling and stealing do. The remaining suspects are FMA latency, the stores and L1 refills. This code has not been compiled or timed.

    1. **Generalize the unrolled tile and work on the stores (carried out here).**
       - `TR` selects a 5 x 2, 4 x 3 or 3 x 4 tile. The last two have twelve accumulators, which gives more latency slack. The 4 x 3 tile reads one or two taps per column from a pre-broadcast table, so it fits in 16 registers.
       - `ALIGN` shifts the tiles so that stores are 32-byte aligned.
       - `PF` now prefetches only the current tile's output lines, early in the tile.
       - `GROUP` stacks tiles vertically, so the six shared input rows are reused from L1.
       - Stealing stays on. The defaults keep the previous winner's tile and order.
    2. **Keep the best configuration.** I drop the fast FIR step, since its transforms and accuracy guard would use up most of the saving.

    ```c
    #include <immintrin.h>
    #include <omp.h>
    #include <stddef.h>
    #include <stdint.h>

    #ifndef TR
    #define TR 5 /* tile rows: 3, 4 or 5 */
    #endif
    #ifndef ORDER
    #define ORDER 1 /* 1: unrolled; 2: unrolled and overlapped */
    #endif
    #ifndef PF
    #define PF 0 /* prefetch the tile's own output */
    #endif
    #ifndef ALIGN
    #define ALIGN 0 /* align the stores */
    #endif
    #ifndef GROUP
    #define GROUP 1 /* tiles stacked vertically in a band */
    #endif

    #define TV (7 - TR)
    #define TW (8 * TV)
    #define BH (TR * GROUP)
    #define MAXP 64
    #define PERIOD (ORDER == 2 ? 7 : TR + 6)
    #define PASSES (ORDER == 2 ? 8 : 7)
    #define UNROLL _Pragma("GCC unroll 32")
    #define PIN(x) __asm__ volatile("" : "+x"(x))
    #define PINR(x) __asm__ volatile("" : "+r"(x))
    /* Taps that are used as memory operands, to stay within 16 registers. */
    #define INMEM(u) (TR == 4 && ((u) == 3 || (ORDER == 2 && (u) == 0)))

    /* Apply tile input row R, found at P, with filter column V. */
    #define APPLY(P, R, V)                                                   \
        do {                                                                 \
            UNROLL                                                           \
            for (int c = 0; c < TV; c++) {                                   \
                __m256 x = _mm256_loadu_ps((P) + 8 * c);                     \
                PIN(x);                                                      \
                UNROLL                                                       \
                for (int a = TR - 1; a >= 0; a--) {                          \
                    const int u = (R) - a;                                   \
                    if (u >= 0 && u < 7) {                                   \
                        __m256 s = acc[a][c];                                \
                        if (INMEM(u)) {                                      \
                            __asm__ volatile("vfmadd231ps %2, %1, %0"        \
                                : "+x"(s)                                    \
                                : "x"(x), "m"(tab[(u ? 7 : 0) + (V)]));      \
                        } else {                                             \
                            const __m256 t = tap[u];                         \
                            __asm__ volatile("vfmadd231ps %2, %1, %0"        \
                                : "+x"(s) : "x"(x), "x"(t));                 \
                        }                                                    \
                        acc[a][c] = s;                                       \
                    }                                                        \
                }                                                            \
            }                                                                \
        } while (0)

    static inline __attribute__((always_inline)) void
    tile7(float *out, const float *img, const float *f, const __m256 *tab,
          ptrdiff_t cols, ptrdiff_t w) {
        __m256 acc[TR][TV], tap[7];
        UNROLL
        for (int a = 0; a < TR; a++) {
            UNROLL
            for (int c = 0; c < TV; c++) acc[a][c] = _mm256_setzero_ps();
        }
        UNROLL
        for (int u = 0; u < 7; u++) tap[u] = _mm256_setzero_ps();

        const float *p = img;
    #if PF
        const float *po = out;
    #endif
    #if TR == 4
        PINR(tab);
    #endif
    #pragma GCC unroll 8
        for (int v = 0; v < PASSES; v++) {
            const float *q = p; /* overlapped order: row 7 of the previous column */
            (void)q;
            p = img + v;
    #if PF
            if (v < TR) {
                PINR(po);
                if (TW > 16) __builtin_prefetch(po + (TW > 16 ? TW - 17 : 0), 1, 3);
                __builtin_prefetch(po + TW - 1, 1, 3);
                if (v < TR - 1) po += cols;
            }
    #endif
            UNROLL
            for (int r = 0; r < PERIOD; r++) {
    #if ORDER == 2
                if (v > 0 && r + 7 < TR + 6) {
                    PINR(q);
                    APPLY(q, r + 7, v - 1);
                    if (r + 7 < TR + 5) q += w;
                }
    #endif
                if (v < 7) {
                    PINR(p);
                    if (r < 7 && !INMEM(r)) {
                        PINR(f);
                        tap[r] = _mm256_set1_ps(f[r * 7 + v]);
                    }
                    APPLY(p, r, v);
                    if (r < TR + 5) p += w;
                }
            }
        }

        UNROLL
        for (int a = 0; a < TR; a++) {
            PINR(out);
            UNROLL
            for (int c = 0; c < TV; c++) _mm256_storeu_ps(out + 8 * c, acc[a][c]);
            if (a < TR - 1) out += cols;
        }
    }

    /* h output rows; needs h >= TR and cols >= TW.
       Edge tiles overlap their neighbours, always within the same thread. */
    static __attribute__((noinline)) void
    band7(float *out, const float *img, const float *f, const __m256 *tab,
          ptrdiff_t cols, ptrdiff_t h) {
        const ptrdiff_t w = cols + 6;
        ptrdiff_t step = TW;
    #if ALIGN
        if ((cols & 7) == 0) step -= (ptrdiff_t)(((uintptr_t)out >> 2) & 7);
    #endif
        ptrdiff_t j = 0;
        for (;;) {
    #pragma GCC unroll 1
            for (ptrdiff_t i0 = 0; i0 < h; i0 += TR) {
                const ptrdiff_t i = i0 + TR <= h ? i0 : h - TR;
                float *o = out + i * cols + j;
                const float *p = img + i * w + j;
                PINR(o);
                PINR(p);
                tile7(o, p, f, tab, cols, w);
            }
            if (j + TW >= cols) break;
            j += step;
            step = TW;
            if (j + TW > cols) j = cols - TW;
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

        if (size != 7 || cols < TW || rows < BH) {
    #pragma omp parallel for schedule(static)
            for (int i = 0; i < rows; i++)
                row_any(out + i * n, image + i * w, filter, n, size);
            return;
        }

        /* The last band also takes leftover rows that are too few for a tile. */
        const int bands = rows / BH + (rows % BH >= TR);

        /* One ticket per band: the owner works from the front, others from the back. */
        struct __attribute__((aligned(64))) { int taken, stolen; } slot[MAXP];
        int parts = omp_get_max_threads();
        if (parts > MAXP) parts = MAXP;
        for (int k = 0; k < parts; k++) slot[k].taken = slot[k].stolen = 0;

    #pragma omp parallel
        {
            __m256 tab[14];
            for (int v = 0; v < 7; v++) {
                tab[v] = _mm256_set1_ps(filter[v]);
                tab[7 + v] = _mm256_set1_ps(filter[21 + v]);
            }
            const int id = omp_get_thread_num();
            for (int k = 0; k < parts; k++) {
                const int s = (id + k) % parts;
                const int lo = (int)((long long)bands * s / parts);
                const int hi = (int)((long long)bands * (s + 1) / parts);
                int next = lo;
                while (__atomic_fetch_add(&slot[s].taken, 1, __ATOMIC_RELAXED) < hi - lo) {
                    int b;
                    if (s == id)
                        b = next++;
                    else
                        b = hi - 1 - __atomic_fetch_add(&slot[s].stolen, 1, __ATOMIC_RELAXED);
                    const ptrdiff_t i = (ptrdiff_t)b * BH;
                    const ptrdiff_t h = b == bands - 1 ? rows - i : BH;
                    band7(out + i * n, image + i * w, filter, tab, n, h);
                }
            }
        }
    }
    ```

    ```json
    {"knobs": {"TR": [3, 4, 5], "ORDER": [1, 2], "PF": [0, 1], "ALIGN": [0, 1], "GROUP": [1, 2]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 251.30328329400072
