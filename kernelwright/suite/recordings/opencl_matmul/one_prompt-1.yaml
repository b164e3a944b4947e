version: 1
ended: 1798210940.7218342
request:
  place:
    kernel: opencl_matmul
    stage: one_prompt
    round: 1
    slot: 0
  messages:
  - role: user
    content: |-
      Make this OpenCL C kernel faster on the device below.

      ## Device

      - device: pthread-haswell-AMD EPYC
      - instruction sets: x86_64 sse4_2 avx avx2 fma f16c
      - caches: L1 32K, L2 512K, L3 32768K
      - device type: CPU
      - compute units: 2
      - max threads per block: 4096
      - max shared bytes: 524288
      - driver: Portable Computing Language 3.1+debian
      - compiler: OpenCL 3.0 PoCL HSTR: pthread-x86_64-pc-linux-gnu-haswell
      - cache: warm

      ## Kernel

      It is timed with c[320 x 320], a[320 x 320], b[320 x 320], n=320.
      The original takes 24.6 ms.
      This is the original:

      ```opencl
      // Row-major c = a b, for square matrices.
      #ifndef block_size_x
      #define block_size_x 16
      #endif
      #ifndef block_size_y
      #define block_size_y 16
      #endif

      __kernel void matmul(__global float *c, __global const float *a, __global const float *b, int n) {
          int col = get_global_id(0), row = get_global_id(1);
          if (row >= n || col >= n) return;
          float sum = 0;
          for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
          c[row * n + col] = sum;
      }
      ```

      It takes 24.6 ms. Touching each argument once in that time is 0.05 GB/s; a plain copy of as much data reaches 7.43 GB/s here.

      The best time in ms at each value of each knob:
      - block_size_x: 4 -> 24, 8 -> 24, 16 -> 23.8, 32 -> 24.2, 64 -> 24.1
      - block_size_y: 4 -> 25.3, 8 -> 24, 16 -> 24.2, 32 -> 24.1, 64 -> 23.8

      The compiler's remarks:
      It is launched with block (16, 16), grid ((problem_size_x + 15) / 16, (problem_size_y + 15) / 16), and declares 0 bytes of local memory.

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void matmul(float *c, const float *a, const float *b, int n)`, and give one complete source file.
      - Every argument must end as the original leaves it, for every size from 1 up (odd and non-square too) and any data. Outputs may hold junk on entry. Float sums may be reordered, but the error must stay within a few times the original's own rounding error, for small results too.
      - Arrays are aligned only to their element size, and nothing outside them may be read or written. No two overlap.
      - No data races, and no state kept between launches.
      - The source states its own launch geometry in macros. `block_size_x`, `block_size_y` and `block_size_z` give the threads of a block (work-group); by default 256, 1 and 1. The grid has ceil(problem size / `grid_div_x`) blocks along x, and likewise y and z. `grid_div_x` defaults to `block_size_x`; where a thread does several items, write for instance `#define grid_div_x (block_size_x * ITEMS)`. Or set the number of blocks with `grid_size_x`, an expression that may name `problem_size_x` and the integer arguments. `shared_memory_bytes` gives dynamic shared memory. The problem size stays as it is. There is one launch; do not rely on the order or lockstep of threads.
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
    I made each work-group a single thread that packs a 16-column panel of b into an L1-sized buffer and sweeps it with an MR x 16 register-blocked AVX2/FMA micro-kernel, keeping the original summation order (not compiled or timed here).

    ```opencl
    // Row-major c = a b, for square matrices.
    #ifndef MR
    #define MR 6
    #endif
    #ifndef RB
    #define RB 54
    #endif
    #ifndef UNROLL
    #define UNROLL 4
    #endif

    #define KC 384
    #define block_size_x 1
    #define block_size_y 1
    #define block_size_z 1
    #define grid_div_x 16
    #define grid_div_y (MR * RB)

    #pragma OPENCL FP_CONTRACT ON

    typedef float8 ufloat8 __attribute__((aligned(4)));
    #define LD(p) (*(__global const ufloat8 *)(p))
    #define ST(p, v) (*(__global ufloat8 *)(p) = (v))

    #if MR == 4
    #define ROWS(F) F(0) F(1) F(2) F(3)
    #elif MR == 5
    #define ROWS(F) F(0) F(1) F(2) F(3) F(4)
    #else
    #define ROWS(F) F(0) F(1) F(2) F(3) F(4) F(5)
    #endif

    #define INIT(i) \
        __global const float *a##i = a + (size_t)(r + i < r1 ? r + i : r1 - 1) * n + k0; \
        float8 l##i = (float8)(0.0f), h##i = (float8)(0.0f);

    #define RESUME(i) \
        if (r + i < r1) { \
            __global const float *p = c + (size_t)(r + i) * n + col; \
            l##i = LD(p); \
            h##i = LD(p + 8); \
        }

    #define STEP(i) { \
            float8 v = (float8)(a##i[k]); \
            l##i = v * bl + l##i; \
            h##i = v * bh + h##i; \
        }

    #define STORE(i) \
        if (r + i < r1) { \
            __global float *p = c + (size_t)(r + i) * n + col; \
            ST(p, l##i); \
            ST(p + 8, h##i); \
        }

    __kernel void matmul(__global float *restrict c, __global const float *restrict a,
                         __global const float *restrict b, int n) {
        __local float8 panel[2 * KC];

        const int col = (int)get_group_id(0) * 16;
        const int r0 = (int)get_group_id(1) * (MR * RB);
        if (col >= n || r0 >= n) return;
        const int r1 = r0 + MR * RB < n ? r0 + MR * RB : n;

        if (col + 16 > n) {
            // Partial panel at the right edge.
            for (int r = r0; r < r1; r++) {
                for (int j = col; j < n; j++) {
                    float sum = 0.0f;
                    for (int k = 0; k < n; k++)
                        sum += a[(size_t)r * n + k] * b[(size_t)k * n + j];
                    c[(size_t)r * n + j] = sum;
                }
            }
            return;
        }

        for (int k0 = 0; k0 < n; k0 += KC) {
            const long kc = n - k0 < KC ? n - k0 : KC;

            for (long k = 0; k < kc; k++) {
                __global const float *p = b + (k0 + k) * n + col;
                panel[2 * k] = LD(p);
                panel[2 * k + 1] = LD(p + 8);
            }

            for (int r = r0; r < r1; r += MR) {
                ROWS(INIT)
                if (k0 > 0) {
                    ROWS(RESUME)
                }
    #if UNROLL == 1
    #pragma unroll 1
    #elif UNROLL == 2
    #pragma unroll 2
    #elif UNROLL == 4
    #pragma unroll 4
    #else
    #pragma unroll 8
    #endif
                for (long k = 0; k < kc; k++) {
                    float8 bl = panel[2 * k], bh = panel[2 * k + 1];
                    ROWS(STEP)
                }
                ROWS(STORE)
            }
        }
    }
    ```

    ```json
    {"knobs": {"MR": [4, 5, 6], "RB": [27, 32, 54, 80], "UNROLL": [1, 2, 4, 8]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 369.44113358100003
