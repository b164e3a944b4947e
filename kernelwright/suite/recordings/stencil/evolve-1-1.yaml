version: 1
ended: 1798208846.381308
request:
  place:
    kernel: stencil
    stage: evolve
    round: 1
    slot: 1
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

      It is timed with grid[1024 x 1024], rows=1024, cols=1024, steps=20.
      The original takes 12.2 ms.
      This is the original:

      ```c
      // Jacobi sweeps of the five-point heat stencil, in place. The border is held fixed.
      #include <stdlib.h>
      #include <string.h>

      void stencil(float *grid, int rows, int cols, int steps) {
          float *old = malloc(sizeof(float) * rows * cols);
          for (int step = 0; step < steps; step++) {
              memcpy(old, grid, sizeof(float) * rows * cols);
              for (int i = 1; i < rows - 1; i++)
                  for (int j = 1; j < cols - 1; j++)
                      grid[i * cols + j] = 0.2f * (old[i * cols + j] + old[(i - 1) * cols + j] + old[(i + 1) * cols + j] +
                                                   old[i * cols + j - 1] + old[i * cols + j + 1]);
          }
          free(old);
      }
      ```

      It takes 12.2 ms. Touching each argument once in that time is 0.344 GB/s; a plain copy of as much data reaches 52.6 GB/s here.

      The compiler's remarks:
      line 10: loop vectorized using 32 byte vectors

      ## Task

      Others are trying the most obvious change. Take another way: another algorithm, data layout or division of work.

      ## Rules

      - Keep the entry point `void stencil(float *grid, int rows, int cols, int steps)`, and give one complete source file.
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
    Each thread streams its band once through a small ring of lane-transposed rows (horizontal neighbours become whole aligned vectors) and advances all time steps there in place, several rows at a time, sharing each diagonal pair sum between two outputs.

    ```c
    // Five-point Jacobi: lane-transposed rows, in-place skewed ring, shared diagonal sums.
    #include <immintrin.h>
    #include <omp.h>
    #include <stdint.h>
    #include <stdlib.h>
    #include <string.h>

    #ifndef RB
    #define RB 4      // rows per register block
    #endif
    #ifndef TB
    #define TB 20     // time steps per pass
    #endif
    #ifndef PAD
    #define PAD 16    // padding vectors per ring row
    #endif
    #ifndef UNROLL
    #define UNROLL 2
    #endif

    #define PRAGMA_(x) _Pragma(#x)
    #define UNROLL_BY(n) PRAGMA_(GCC unroll n)

    typedef __m256 V;

    static inline int imin(int a, int b) { return a < b ? a : b; }
    static inline int imax(int a, int b) { return a > b ? a : b; }

    static inline V load2(const float *a, const float *b) {
        return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(a)), _mm_loadu_ps(b), 1);
    }

    static inline void store2(float *a, float *b, V v) {
        _mm_storeu_ps(a, _mm256_castps256_ps128(v));
        _mm_storeu_ps(b, _mm256_extractf128_ps(v, 1));
    }

    static inline void transpose4(V *a, V *b, V *c, V *d) {
        V t0 = _mm256_shuffle_ps(*a, *b, 0x44), t1 = _mm256_shuffle_ps(*a, *b, 0xEE);
        V t2 = _mm256_shuffle_ps(*c, *d, 0x44), t3 = _mm256_shuffle_ps(*c, *d, 0xEE);
        *a = _mm256_shuffle_ps(t0, t2, 0x88);
        *b = _mm256_shuffle_ps(t0, t2, 0xDD);
        *c = _mm256_shuffle_ps(t1, t3, 0x88);
        *d = _mm256_shuffle_ps(t1, t3, 0xDD);
    }

    // Lane l of vector j holds column l * W + j.
    static void pack(V *dst, const float *src, long W, long cols) {
        long j = 0;
        for (; j + 4 <= W && 7 * W + j + 4 <= cols; j += 4) {
            const float *s = src + j;
            V a = load2(s, s + 4 * W), b = load2(s + W, s + 5 * W);
            V c = load2(s + 2 * W, s + 6 * W), d = load2(s + 3 * W, s + 7 * W);
            transpose4(&a, &b, &c, &d);
            dst[j] = a;
            dst[j + 1] = b;
            dst[j + 2] = c;
            dst[j + 3] = d;
        }
        for (; j < W; j++) {
            float t[8];
            for (int l = 0; l < 8; l++) t[l] = l * W + j < cols ? src[l * W + j] : 0.0f;
            dst[j] = _mm256_loadu_ps(t);
        }
    }

    static void unpack(float *dst, const V *src, long W, long cols) {
        long j = 0;
        for (; j + 4 <= W && 7 * W + j + 4 <= cols; j += 4) {
            float *s = dst + j;
            V a = src[j], b = src[j + 1], c = src[j + 2], d = src[j + 3];
            transpose4(&a, &b, &c, &d);
            store2(s, s + 4 * W, a);
            store2(s + W, s + 5 * W, b);
            store2(s + 2 * W, s + 6 * W, c);
            store2(s + 3 * W, s + 7 * W, d);
        }
        for (; j < W; j++) {
            float t[8];
            _mm256_storeu_ps(t, src[j]);
            for (int l = 0; l < 8; l++)
                if (l * W + j < cols) dst[l * W + j] = t[l];
        }
    }

    // Reads slots 0..RB+1; the new value of slot r+1 is written into slot r.
    static __attribute__((noinline)) void sweep(V *const *slot, long W, long jb, const V *mask) {
        const V k = _mm256_set1_ps(0.2f);
        const __m256i from_left = _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6);
        const __m256i from_right = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 7);
        V *p[RB + 2];
        V c[RB + 1], q[RB], bl[RB], br[RB];

        UNROLL_BY(16)
        for (int r = 0; r < RB + 2; r++) p[r] = slot[r];

        UNROLL_BY(16)
        for (int r = 0; r < RB; r++) {
            V *m = p[r + 1];
            c[r] = m[0];
            bl[r] = c[r];
            br[r] = m[jb];
            q[r] = _mm256_add_ps(_mm256_permutevar8x32_ps(m[W - 1], from_left), p[r][0]);
            m[W] = _mm256_permutevar8x32_ps(c[r], from_right);
        }

        UNROLL_BY(UNROLL)
        for (long j = 0; j < W; j++) {
            V carry = _mm256_add_ps(c[0], p[0][j + 1]);
            c[RB] = p[RB + 1][j];
            UNROLL_BY(16)
            for (int r = 0; r < RB; r++) {
                V n = p[r + 1][j + 1];
                V s = _mm256_add_ps(c[r + 1], n);  // down + right; also up + left of (r+1, j+1)
                p[r][j] = _mm256_fmadd_ps(_mm256_add_ps(s, q[r]), k, _mm256_mul_ps(c[r], k));
                q[r] = carry;
                carry = s;
                c[r] = n;
            }
        }

        UNROLL_BY(16)
        for (int r = 0; r < RB; r++) {
            p[r][0] = _mm256_blend_ps(p[r][0], bl[r], 1);
            p[r][jb] = _mm256_blendv_ps(p[r][jb], br[r], *mask);
        }
    }

    void stencil(float *grid, int rows, int cols, int steps) {
        if (rows < 3 || cols < 3 || steps < 1) return;

        const long W = ((long)cols + 7) / 8;
        const long S = (W + 2 + PAD) & ~1L;
        const long jb = (cols - 1) % W;
        const int lane = (int)((cols - 1) / W);
        const int TM = imin(steps, TB);
        const int N = 2 * TM + RB;
        const size_t rowbytes = sizeof(float) * (size_t)cols;
        const int want = imax(1, imin(omp_get_max_threads(), rows / 16));

    #pragma omp parallel num_threads(want)
        {
            const int nt = omp_get_num_threads(), id = omp_get_thread_num();
            const int lo = 1 + (int)((long)(rows - 2) * id / nt);
            const int hi = 1 + (int)((long)(rows - 2) * (id + 1) / nt);
            const V mask = _mm256_castsi256_ps(
                _mm256_cmpeq_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(lane)));

            const size_t ringbytes = sizeof(V) * (size_t)S * (size_t)(N + 2);
            void *raw = malloc(ringbytes + 2 * (size_t)TM * rowbytes + 64);
            if (!raw) abort();
            V *ring = (V *)(((uintptr_t)raw + 63) & ~(uintptr_t)63);
            V *top = ring + S * N, *bottom = top + S;
            float *above = (float *)(bottom + S);
            float *below = above + (size_t)TM * cols;
            memset(ring, 0, ringbytes);
            pack(top, grid, W, cols);
            pack(bottom, grid + (size_t)(rows - 1) * cols, W, cols);

            V *table[2 * (2 * TB + RB)];
            for (int i = 0; i < 2 * N; i++) table[i] = ring + S * (i % N);

            for (int left = steps; left > 0; left -= TM) {
                const int T = imin(left, TM);
                const int a = imax(0, lo - T), b = imin(rows, hi + T);

                // Snapshot the neighbours' rows before anyone overwrites them.
                memcpy(above, grid + (size_t)a * cols, (size_t)(lo - a) * rowbytes);
                memcpy(below, grid + (size_t)hi * cols, (size_t)(b - hi) * rowbytes);
    #pragma omp barrier

                int pos = 0;
                for (int x = a; x - T < hi; x += RB, pos = (pos + RB) % N) {
                    // Row i at time level t lives in cur[i - x - t].
                    V **cur = table + pos + 2 * TM;

                    for (int r = 0; r < RB && x + r < b; r++) {
                        const int i = x + r;
                        const float *src = i < lo    ? above + (size_t)(i - a) * cols
                                           : i >= hi ? below + (size_t)(i - hi) * cols
                                                     : grid + (size_t)i * cols;
                        pack(cur[r], src, W, cols);
                    }

                    for (int t = 1; t <= T; t++) {
                        const int y = x - t;
                        if (y + RB <= imax(0, lo - (T - t)) || y >= imin(rows, hi + (T - t))) continue;
                        V **s = cur - 2 * t;
                        sweep(s, W, jb, &mask);
                        if (y <= 0) memcpy(s[-y], top, sizeof(V) * (size_t)W);
                        if (y + RB >= rows) memcpy(s[rows - 1 - y], bottom, sizeof(V) * (size_t)W);
                    }

                    for (int r = 0; r < RB; r++) {
                        const int i = x - T + r;
                        if (i >= lo && i < hi) unpack(grid + (size_t)i * cols, cur[r - 2 * T], W, cols);
                    }
                }

                if (left > TM) {
    #pragma omp barrier
                }
            }
            free(raw);
        }
    }
    ```

    ```json
    {"knobs": {"RB": [3, 4, 5, 6], "TB": [10, 20], "PAD": [8, 16], "UNROLL": [1, 2, 4]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 445.34027389799985
