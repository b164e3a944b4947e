version: 1
ended: 1798209937.8733933
request:
  place:
    kernel: convolution
    stage: autonomous
    round: 3
    slot: 0
  messages:
  - role: user
    content: "Make this C kernel faster on the device below.\n\n## Device\n\n- device: AMD EPYC\n- instruction sets: x86_64 sse4_2 avx avx2 fma f16c\n- caches: L1 32K, L2 512K, L3 32768K\n- threads: 2\n- compiler: gcc (Debian 12.2.0-14+deb12u1) 12.2.0\n- compiler flags: -O3 -march=native -fopenmp -falign-functions=64 -falign-loops=64\n- cache: warm\n\n## Kernel\n\nIt is timed with out[768 x 768], image[774 x 774], filter[7 x 7], rows=768, cols=768, size=7.\nThe original takes 64.4 ms.\nThe original is the specification:\n\n```c\n// Slides a square filter of `size` over an image that is `size - 1` larger than the output each way.\nvoid convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {\n    for (int i = 0; i < rows; i++)\n        for (int j = 0; j < cols; j++) {\n            float sum = 0;\n            for (int u = 0; u < size; u++)\n                for (int v = 0; v < size; v++) sum += image[(i + u) * (cols + size - 1) + j + v] * filter[u * size + v];\n            out[i * cols + j] = sum;\n        }\n}\n```\n\nThis is autonomous-2, the version to improve:\n\n```c\n#include <immintrin.h>\n#include <stddef.h>\n\n#ifndef TR\n#define TR 5 /* output rows per tile */\n#endif\n#ifndef TV\n#define TV 2 /* 8-float vectors per tile row */\n#endif\n#ifndef HOLD\n#define HOLD 1 /* 1: keep live taps in registers; 0: broadcast them again */\n#endif\n#ifndef PF\n#define PF 1 /* 1: prefetch the next band */\n#endif\n\n#define TW (8 * TV)\n#define UNROLL _Pragma(\"GCC unroll 32\")\n#define PIN(x) __asm__ volatile(\"\" : \"+x\"(x))\n\nstatic inline __attribute__((always_inline)) void\ntile7(float *restrict out, const float *restrict img, const float *restrict f,\n      ptrdiff_t cols, ptrdiff_t w) {\n    __m256 acc[TR][TV];\n    UNROLL\n    for (int a = 0; a < TR; a++) {\n        UNROLL\n        for (int c = 0; c < TV; c++) acc[a][c] = _mm256_setzero_ps();\n    }\n\n#pragma GCC unroll 1\n    for (int v = 0; v < 7; v++) {\n        const float *p = img + v;\n        const float *fp = f + v;\n#if HOLD\n        __m256 tap[7];\n        __asm__ volatile(\"\" : \"+r\"(fp));\n#endif\n        UNROLL\n        for (int r = 0; r < TR + 6; r++) {\n            /* Walk one pointer instead of keeping an address for every row. */\n            __asm__ volatile(\"\" : \"+r\"(p));\n#if HOLD\n            if (r < 7) tap[r] = _mm256_set1_ps(fp[r * 7]);\n            UNROLL\n            for (int c = 0; c < TV; c++) {\n                __m256 x = _mm256_loadu_ps(p + 8 * c);\n                PIN(x);\n                UNROLL\n                for (int a = 0; a < TR; a++) {\n                    const int u = r - a;\n                    if (u >= 0 && u < 7) {\n                        __m256 s = _mm256_fmadd_ps(x, tap[u], acc[a][c]);\n                        PIN(s);\n                        acc[a][c] = s;\n                    }\n                }\n            }\n#else\n            /* Stop the compiler from keeping (and spilling) the broadcasts. */\n            __asm__ volatile(\"\" : \"+r\"(fp));\n            __m256 x[TV];\n            UNROLL\n            for (int c = 0; c < TV; c++) {\n                __m256 y = _mm256_loadu_ps(p + 8 * c);\n                PIN(y);\n                x[c] = y;\n            }\n            UNROLL\n            for (int a = 0; a < TR; a++) {\n                const int u = r - a;\n                if (u >= 0 && u < 7) {\n                    const __m256 t = _mm256_set1_ps(fp[u * 7]);\n                    UNROLL\n                    for (int c = 0; c < TV; c++) {\n                        __m256 s = _mm256_fmadd_ps(x[c], t, acc[a][c]);\n                        PIN(s);\n                        acc[a][c] = s;\n                    }\n                }\n            }\n#endif\n            if (r < TR + 5) p += w;\n        }\n    }\n\n    UNROLL\n    for (int a = 0; a < TR; a++) {\n        UNROLL\n        for (int c = 0; c < TV; c++)\n            _mm256_storeu_ps(out + a * cols + 8 * c, acc[a][c]);\n    }\n}\n\n/* TR output rows; needs cols >= TW. `more`: a full band follows this one. */\nstatic __attribute__((noinline)) void\nband7(float *restrict out, const float *restrict img, const float *restrict f,\n      ptrdiff_t cols, int more) {\n    const ptrdiff_t w = cols + 6;\n    (void)more;\n    for (ptrdiff_t j0 = 0; j0 < cols; j0 += TW) {\n        /* The last tile may overlap the previous one, within the same thread. */\n        const ptrdiff_t j = j0 + TW <= cols ? j0 : cols - TW;\n#if PF\n        if (more) {\n            /* The next band's new rows are contiguous: fetch them linearly. */\n            const float *pi = img + (TR + 6) * w + j * TR;\n            const float *po = out + TR * cols + j * TR;\n            UNROLL\n            for (int k = 0; k < TR * TW; k += 16) {\n                __builtin_prefetch(pi + k, 0, 2);\n                __builtin_prefetch(po + k, 0, 2);\n            }\n        }\n#endif\n        tile7(out + j, img + j, f, cols, w);\n    }\n}\n\n/* One output row, for any filter size and width. */\nstatic void row_any(float *restrict out, const float *restrict img,\n                    const float *restrict f, ptrdiff_t cols, ptrdiff_t size) {\n    const ptrdiff_t w = cols + size - 1;\n    ptrdiff_t j = 0;\n    for (; j + 64 <= cols; j += 64) {\n        __m256 s[8];\n        UNROLL\n        for (int c = 0; c < 8; c++) s[c] = _mm256_setzero_ps();\n        for (ptrdiff_t u = 0; u < size; u++)\n            for (ptrdiff_t v = 0; v < size; v++) {\n                const __m256 t = _mm256_set1_ps(f[u * size + v]);\n                const float *p = img + u * w + j + v;\n                UNROLL\n                for (int c = 0; c < 8; c++)\n                    s[c] = _mm256_fmadd_ps(_mm256_loadu_ps(p + 8 * c), t, s[c]);\n            }\n        UNROLL\n        for (int c = 0; c < 8; c++) _mm256_storeu_ps(out + j + 8 * c, s[c]);\n    }\n    for (; j + 8 <= cols; j += 8) {\n        __m256 s = _mm256_setzero_ps();\n        for (ptrdiff_t u = 0; u < size; u++)\n            for (ptrdiff_t v = 0; v < size; v++)\n                s = _mm256_fmadd_ps(_mm256_loadu_ps(img + u * w + j + v),\n                                    _mm256_set1_ps(f[u * size + v]), s);\n        _mm256_storeu_ps(out + j, s);\n    }\n    for (; j < cols; j++) {\n        float s = 0;\n        for (ptrdiff_t u = 0; u < size; u++)\n            for (ptrdiff_t v = 0; v < size; v++)\n                s += img[u * w + j + v] * f[u * size + v];\n        out[j] = s;\n    }\n}\n\nvoid convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {\n    if (rows <= 0 || cols <= 0) return;\n    const ptrdiff_t n = cols, w = n + size - 1;\n    const int fast = size == 7 && cols >= TW;\n    const int bands = (rows - 1) / TR + 1;\n\n#pragma omp parallel for schedule(static)\n    for (int b = 0; b < bands; b++) {\n        const ptrdiff_t i = (ptrdiff_t)b * TR;\n        if (fast && i + TR <= rows) {\n            band7(out + i * n, image + i * w, filter, n, i + 2 * TR <= rows);\n        } else {\n            for (ptrdiff_t k = i; k < i + TR && k < rows; k++)\n                row_any(out + k * n, image + k * w, filter, n, size);\n        }\n    }\n}\n```\n\nIt takes 0.492 ms. Touching each argument once in that time is 9.67 GB/s; a plain copy of as much data reaches 27.3 GB/s here.\n\nThe best time in ms at each value of each knob:\n- TR: 3 -> 0.596, 4 -> 0.593, 5 -> 0.492, 6 -> 0.583, 8 -> 0.533\n- TV: 1 -> 0.533, 2 -> 0.492, 3 -> 0.593, 4 -> 0.608\n- HOLD: 0 -> 0.583, 1 -> 0.492\n- PF: 0 -> 0.622, 1 -> 0.492\n\nThe compiler's remarks:\nline 151: loop vectorized using 32 byte vectors\n\n## Tried so far\n\n### autonomous-2, from original\nThe only measurement so far is the original's, so the diagnosis stands: it is latency-bound, and the floor is FMA throughput. With three rewrites left, I moved the tile shapes and prefetching into the first sweep. This code has not been compiled or timed. 1. **Vectorize across output columns with a register tile, on both threads (carried out here).** - The `size == 7` path computes `TR` rows x `TV` vectors per tile, with the filter column loop kept rolled. - Each image vector is loaded once per \nOutcome: 28 configurations, best 0.492 ms, 51.90x (47.63 to 56.55) against original: confirmed\n\n\n## Task\n\nThis is your plan so far:\n\n```text\nThe only measurement so far is the original's, so the diagnosis stands: it is latency-bound, and the floor is FMA throughput. With three rewrites left, I moved the tile shapes and prefetching into the first sweep. This code has not been compiled or timed.\n\n1. **Vectorize across output columns with a register tile, on both threads (carried out here).**\n   - The `size == 7` path computes `TR` rows x `TV` vectors per tile, with the filter column loop kept rolled.\n   - Each image vector is loaded once per filter column and applied to every output row that needs it.\n   - `HOLD` chooses between keeping the live taps in registers and broadcasting them again for each input row.\n   - `PF` optionally prefetches the next band's input and output.\n   - Other sizes and leftover rows use a general vectorized path.\n   - Expected: 0.35-0.5 ms, or 0.6-0.8 ms if the threads share a core.\n2. **Tune the winning tile.** Remove any spills, try unrolling the filter column loop, and adjust the prefetch distance and work split.\n3. **If it is at the FMA limit, reduce the arithmetic.** Try a two-output fast FIR step along the rows, and keep it only if it is faster and stays within the error bound.\n```\n\n2 rewrites are left, this one included. Revise the plan in the light of the measurements, and carry out its first step.\n\n## Rules\n\n- Keep the entry point `void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size)`, and give one complete source file.\n- Every argument must end as the original leaves it, for every size from 1 up (odd and non-square too) and any data. Outputs may hold junk on entry. Float sums may be reordered, but the error must stay within a few times the original's own rounding error, for small results too.\n- Arrays are aligned only to their element size, and nothing outside them may be read or written. No two overlap.\n- No data races, and no state kept between launches.\n- OpenMP and this processor's intrinsics are available. Any number of threads must work. Link nothing but the C library and libm.\n- Make each choice that is worth measuring (tile sizes, unrolling, variants) a knob: a macro with a default, `#ifndef NAME` / `#define NAME value` / `#endif`. We sweep the knobs. Every combination must be right, unless a restriction rules it out.\n\n## Reply\n\nGive the revised plan as a numbered list, with the step that you carry out first.\nThen give the source in one fenced code block, and last the values to try, at most 48 combinations, like this:\n\n```json\n{\"knobs\": {\"TILE\": [16, 32, 64], \"UNROLL\": [1, 4]}, \"restrictions\": [\"TILE % UNROLL == 0\"]}\n```"
  parent: autonomous-2
reply:
  text: |
    The FMA floor is about 0.27 ms on two separate cores, or about 0.5 ms if the threads share one. Prefetching gained 20%, so stalls probably still matter. I keep the winning 5 x 2 tile and work on those stalls. This code has not been compiled or timed.

    1. **Keep the FMA pipes full in the 5 x 2 tile (carried out here).**
       - `ORDER=2` overlaps the last rows of one filter column with the first rows of the next. Every steady-state step then updates all ten accumulators once, which removes the latency-bound ramp in each column. `ORDER=0` is the old order, and `ORDER=1` is the old order unrolled.
       - The next band's prefetches are spread through the tile instead of issued in a burst. `PF` selects input only, or input and output.
       - `NEAR` adds a short-range L1 prefetch, since a band does not fit in L1.
       - `STEAL` lets a thread that finishes early take bands from the far end of another thread's range.
       - Leftover rows use the fast tile too.
    2. **Refine the winner.** Tune prefetch distances, store alignment and address arithmetic. If all variants stay near 0.49 ms, the likely limit is one shared core's FMA rate.
    3. **Consider a fast FIR step only with an accuracy guard.** Its cancellation can break the error bound for small results, and it saves only about a fifth of the FMAs.

    ```c
    #include <immintrin.h>
    #include <omp.h>
    #include <stddef.h>

    #ifndef ORDER
    #define ORDER 2 /* 0: rolled columns; 1: unrolled; 2: unrolled and overlapped */
    #endif
    #ifndef PF
    #define PF 2 /* next band: 0 nothing, 1 input, 2 input and output */
    #endif
    #ifndef NEAR
    #define NEAR 0 /* L1 prefetch distance in floats; 0: off */
    #endif
    #ifndef STEAL
    #define STEAL 1
    #endif

    #define TR 5
    #define TW 16
    #define MAXP 64
    #define PERIOD (ORDER == 2 ? 7 : TR + 6)
    #define PASSES (ORDER == 2 ? 8 : 7)
    #define UNROLL _Pragma("GCC unroll 32")
    #define PIN(x) __asm__ volatile("" : "+x"(x))
    #define PINR(x) __asm__ volatile("" : "+r"(x))

    /* Apply tile input row R, found at P, to every output row that needs it. */
    #define APPLY(P, R)                                                      \
        do {                                                                 \
            UNROLL                                                           \
            for (int c = 0; c < 2; c++) {                                    \
                __m256 x = _mm256_loadu_ps((P) + 8 * c);                     \
                PIN(x);                                                      \
                UNROLL                                                       \
                for (int a = TR - 1; a >= 0; a--) {                          \
                    const int u = (R) - a;                                   \
                    if (u >= 0 && u < 7) {                                   \
                        __m256 s = acc[a][c];                                \
                        const __m256 t = tap[u];                             \
                        __asm__ volatile("vfmadd231ps %2, %1, %0"            \
                                         : "+x"(s) : "x"(x), "x"(t));        \
                        acc[a][c] = s;                                       \
                    }                                                        \
                }                                                            \
            }                                                                \
        } while (0)

    static inline __attribute__((always_inline)) void
    tile7(float *out, const float *img, const float *f, ptrdiff_t cols, ptrdiff_t w,
          const float *pi, const float *po, ptrdiff_t nd) {
        __m256 acc[TR][2], tap[7];
        UNROLL
        for (int a = 0; a < TR; a++) {
            acc[a][0] = _mm256_setzero_ps();
            acc[a][1] = _mm256_setzero_ps();
        }
        UNROLL
        for (int u = 0; u < 7; u++) tap[u] = _mm256_setzero_ps();

        const float *p = img;
    #if ORDER == 0
    #pragma GCC unroll 1
    #else
    #pragma GCC unroll 8
    #endif
        for (int v = 0; v < PASSES; v++) {
            const float *q = p; /* overlapped order: row 7 of the previous column */
            (void)q;
            p = img + v;
            if (v < TR) {
                if (PF >= 1) __builtin_prefetch(pi + 16 * v, 0, 2);
                if (PF >= 2) __builtin_prefetch(po + 16 * v, 0, 2);
            }
            UNROLL
            for (int r = 0; r < PERIOD; r++) {
    #if ORDER == 2
                if (v > 0 && r + 7 < TR + 6) {
                    PINR(q);
                    if (NEAR && v == r + 1) __builtin_prefetch(q + nd, 0, 3);
                    APPLY(q, r + 7);
                    if (r + 7 < TR + 5) q += w;
                }
    #endif
                if (v < 7) {
                    PINR(p);
                    if (r < 7) {
                        PINR(f);
                        tap[r] = _mm256_set1_ps(f[r * 7 + v]);
                    }
                    if (NEAR && (ORDER == 0 || v == r % 7))
                        __builtin_prefetch(p + nd, 0, 3);
                    APPLY(p, r);
                    if (r < TR + 5) p += w;
                }
            }
        }

        UNROLL
        for (int a = 0; a < TR; a++) {
            PINR(out);
            _mm256_storeu_ps(out, acc[a][0]);
            _mm256_storeu_ps(out + 8, acc[a][1]);
            if (NEAR) __builtin_prefetch(out + nd, 0, 3);
            if (a < TR - 1) out += cols;
        }
    }

    /* TR output rows; needs cols >= TW. `more`: a full band follows this one. */
    static __attribute__((noinline)) void
    band7(float *out, const float *img, const float *f, ptrdiff_t cols, int more) {
        const ptrdiff_t w = cols + 6;
        const float *pi = more ? img + (TR + 6) * w : img;
        const float *po = more ? out + TR * cols : out;
        const ptrdiff_t nd = more ? NEAR : 0;
        for (ptrdiff_t j0 = 0; j0 < cols; j0 += TW) {
            /* The last tile may overlap the previous one, within the same thread. */
            const ptrdiff_t j = j0 + TW <= cols ? j0 : cols - TW;
            tile7(out + j, img + j, f, cols, w, pi + j * TR, po + j * TR, nd);
        }
    }

    /* Band b. The last full band also takes the leftover rows, by overlapping. */
    static inline void do_band(float *out, const float *img, const float *f,
                               ptrdiff_t rows, ptrdiff_t n, ptrdiff_t b) {
        ptrdiff_t i = b * TR;
        const int more = i + 2 * TR <= rows;
        band7(out + i * n, img + i * (n + 6), f, n, more);
        if (!more && i + TR < rows) {
            i = rows - TR;
            band7(out + i * n, img + i * (n + 6), f, n, 0);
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

        if (size != 7 || cols < TW || rows < TR) {
    #pragma omp parallel for schedule(static)
            for (int i = 0; i < rows; i++)
                row_any(out + i * n, image + i * w, filter, n, size);
            return;
        }

        const int bands = rows / TR;
    #if STEAL
        /* One ticket per band: the owner works from the front, others from the back. */
        struct __attribute__((aligned(64))) { int taken, stolen; } slot[MAXP];
        int parts = omp_get_max_threads();
        if (parts > MAXP) parts = MAXP;
        for (int k = 0; k < parts; k++) slot[k].taken = slot[k].stolen = 0;

    #pragma omp parallel
        {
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
                    do_band(out, image, filter, rows, n, b);
                }
            }
        }
    #else
    #pragma omp parallel for schedule(static)
        for (int b = 0; b < bands; b++) do_band(out, image, filter, rows, n, b);
    #endif
    }
    ```

    ```json
    {"knobs": {"ORDER": [0, 1, 2], "PF": [0, 1, 2], "NEAR": [0, 32, 64], "STEAL": [0, 1]}, "restrictions": ["ORDER * 64 >= NEAR"]}
    ```
  model: command:relay
  seconds: 337.59612447799964
