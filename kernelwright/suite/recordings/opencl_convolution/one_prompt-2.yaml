version: 1
ended: 1798211472.0406425
request:
  place:
    kernel: opencl_convolution
    stage: one_prompt
    round: 2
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

      It is timed with out[768 x 768], image[774 x 774], weights[7 x 7], rows=768, cols=768.
      The original takes 16.7 ms.
      The original is the specification:

      ```opencl
      // A 7 by 7 filter. The image has a border of three pixels, so it is larger than the output.
      #ifndef block_size_x
      #define block_size_x 16
      #endif
      #ifndef block_size_y
      #define block_size_y 16
      #endif
      #define TAPS 7

      __kernel void convolution(__global float *out, __global const float *image, __constant float *weights, int rows,
                                int cols) {
          int col = get_global_id(0), row = get_global_id(1);
          if (row >= rows || col >= cols) return;
          float sum = 0;
          for (int i = 0; i < TAPS; i++)
              for (int j = 0; j < TAPS; j++) sum += image[(row + i) * (cols + TAPS - 1) + col + j] * weights[i * TAPS + j];
          out[row * cols + col] = sum;
      }
      ```

      This is one_prompt-1, the version to improve:

      ```opencl
      // A 7 by 7 filter. The image has a border of three pixels, so it is larger than the output.
      #ifndef SHAPE
      #define SHAPE 0
      #endif
      #ifndef TILE_X
      #define TILE_X 768
      #endif
      #ifndef TILE_Y
      #define TILE_Y 24
      #endif
      #ifndef UNROLL_J
      #define UNROLL_J 0
      #endif

      #define block_size_x 1
      #define block_size_y 1
      #define grid_div_x TILE_X
      #define grid_div_y TILE_Y

      // Register block: RY rows by VX vectors of eight floats.
      #if SHAPE == 0
      #define RY 8
      #define VX 1
      #elif SHAPE == 1
      #define RY 4
      #define VX 2
      #elif SHAPE == 2
      #define RY 6
      #define VX 1
      #elif SHAPE == 3
      #define RY 12
      #define VX 1
      #elif SHAPE == 4
      #define RY 3
      #define VX 3
      #else
      #define RY 2
      #define VX 6
      #endif

      #pragma OPENCL FP_CONTRACT ON

      typedef float ufloat8 __attribute__((ext_vector_type(8), aligned(4)));
      #define LOAD8(p) (*(__global const ufloat8 *)(p))
      #define STORE8(p, v) (*(__global ufloat8 *)(p) = (v))

      static inline __attribute__((always_inline)) void do_edge(__global float *restrict out,
                                                                __global const float *restrict image,
                                                                __constant float *weights, long cols, int x0, int x1,
                                                                int y0, int y1) {
          const long stride = cols + 6;
          for (int y = y0; y < y1; y++) {
              int x = x0;
              for (; x + 8 <= x1; x += 8) {
                  float8 sum = (float8)(0.0f);
                  for (int i = 0; i < 7; i++)
                      for (int j = 0; j < 7; j++) {
                          float8 v = LOAD8(image + (y + i) * stride + x + j);
                          sum = v * (float8)(weights[i * 7 + j]) + sum;
                      }
                  STORE8(out + y * cols + x, sum);
              }
              for (; x < x1; x++) {
                  float sum = 0.0f;
                  for (int i = 0; i < 7; i++)
                      for (int j = 0; j < 7; j++) sum += image[(y + i) * stride + x + j] * weights[i * 7 + j];
                  out[y * cols + x] = sum;
              }
          }
      }

      static inline __attribute__((always_inline)) void do_blocks(__global float *restrict out,
                                                                  __global const float *restrict image,
                                                                  __constant float *weights, long cols, int x0, int x1,
                                                                  int y0, int y1) {
          const long stride = cols + 6;
          for (long y = y0; y < y1; y += RY) {
      #pragma unroll 1
              for (long x = x0; x < x1; x += 8 * VX) {
                  __global const float *p = image + y * stride + x;
                  float8 acc[RY * VX];
      #pragma unroll
                  for (int k = 0; k < RY * VX; k++) acc[k] = (float8)(0.0f);

      #if UNROLL_J
      #pragma unroll
      #else
      #pragma unroll 1
      #endif
                  for (long j = 0; j < 7; j++) {
      #pragma unroll
                      for (int r = 0; r < RY + 6; r++) {
      #pragma unroll
                          for (int u = 0; u < VX; u++) {
                              float8 v = LOAD8(p + j + r * stride + 8 * u);
      #pragma unroll
                              for (int o = 0; o < RY; o++) {
                                  if (r - o >= 0 && r - o < 7)
                                      acc[o * VX + u] = v * (float8)(weights[(r - o) * 7 + j]) + acc[o * VX + u];
                              }
                          }
                      }
                  }

                  __global float *q = out + y * cols + x;
      #pragma unroll
                  for (int o = 0; o < RY; o++) {
      #pragma unroll
                      for (int u = 0; u < VX; u++) STORE8(q + o * cols + 8 * u, acc[o * VX + u]);
                  }
              }
          }
      }

      __kernel void convolution(__global float *restrict out, __global const float *restrict image,
                                __constant float *weights, int rows, int cols) {
          const int x0 = (int)get_group_id(0) * TILE_X;
          const int y0 = (int)get_group_id(1) * TILE_Y;
          if (x0 >= cols || y0 >= rows) return;
          const int x1 = min(x0 + TILE_X, cols);
          const int y1 = min(y0 + TILE_Y, rows);
          const int xm = x0 + (x1 - x0) / (8 * VX) * (8 * VX);
          const int ym = y0 + (y1 - y0) / RY * RY;

          if (cols == 768)
              do_blocks(out, image, weights, 768, x0, xm, y0, ym);
          else
              do_blocks(out, image, weights, cols, x0, xm, y0, ym);

          if (xm < x1) do_edge(out, image, weights, cols, xm, x1, y0, ym);
          if (ym < y1) do_edge(out, image, weights, cols, x0, x1, ym, y1);
      }
      ```

      It takes 0.539 ms. Touching each argument once in that time is 8.82 GB/s; a plain copy of as much data reaches 17.4 GB/s here.

      The best time in ms at each value of each knob:
      - SHAPE: 0 -> 0.539, 2 -> 0.62, 4 -> 0.71, 5 -> far slower
      - TILE_Y: 24 -> 0.539, 48 -> 0.62, 96 -> far slower
      - UNROLL_J: 0 -> 0.539, 1 -> far slower

      The compiler's remarks:
      It is launched with block (1, 1), grid ((problem_size_x + 767) / 768, (problem_size_y + 23) / 24), and declares 0 bytes of local memory.

      ## Tried so far

      ### one_prompt-1, from original
      Each work-item now computes a large tile in register blocks of float8 FMAs that reuse every image load across up to seven output rows, with a constant-stride fast path and general edge handling.
      Outcome: 6 configurations, best 0.539 ms, 20.72x (8.70 to 49.34) against original: confirmed


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void convolution(float *out, const float *image, const float *weights, int rows, int cols)`, and give one complete source file.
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
  parent: one_prompt-1
reply:
  text: |
    I added register blocks with 10 and 12 accumulators that fit the 16 AVX registers, optional pinning of the FMA order to prevent spills, optional prefetching of the next strip, and overlapped blocks in place of most slow edge work (not compiled or measured).

    ```opencl
    // A 7 by 7 filter. The image has a border of three pixels, so it is larger than the output.
    #ifndef SHAPE
    #define SHAPE 1
    #endif
    #ifndef STRIPS
    #define STRIPS 4
    #endif
    #ifndef PIN
    #define PIN 0
    #endif
    #ifndef PF
    #define PF 0
    #endif

    // Register block: RY rows by VX vectors of eight floats.
    #if SHAPE == 0
    #define RY 8
    #define VX 1
    #elif SHAPE == 1
    #define RY 5
    #define VX 2
    #elif SHAPE == 2
    #define RY 4
    #define VX 2
    #else
    #define RY 3
    #define VX 4
    #endif

    #define BW (8 * VX)
    #define TILE_X 768
    #define TILE_Y (RY * STRIPS)

    #define block_size_x 1
    #define block_size_y 1
    #define grid_div_x 768
    #define grid_div_y (RY * STRIPS)

    #pragma OPENCL FP_CONTRACT ON

    typedef float ufloat8 __attribute__((ext_vector_type(8), aligned(4)));
    #define LOAD8(p) (*(__global const ufloat8 *)(p))
    #define STORE8(p, v) (*(__global ufloat8 *)(p) = (v))

    #if PIN && defined(__x86_64__) && defined(__AVX__)
    #define KEEP(v) __asm__ volatile("" : "+x"(v))
    #else
    #define KEEP(v)
    #endif

    #if PF && defined(__x86_64__)
    #define FETCH(p) __asm__ volatile("prefetcht1 (%0)" : : "r"((ulong)(p)))
    #else
    #define FETCH(p)
    #endif

    static inline __attribute__((always_inline)) void do_edge(__global float *restrict out,
                                                              __global const float *restrict image,
                                                              __constant float *weights, long cols, int x0, int x1,
                                                              int y0, int y1) {
        const long stride = cols + 6;
        for (int y = y0; y < y1; y++) {
            int x = x0;
            for (; x + 8 <= x1; x += 8) {
                float8 sum = (float8)(0.0f);
                for (int i = 0; i < 7; i++)
                    for (int j = 0; j < 7; j++) {
                        float8 v = LOAD8(image + (y + i) * stride + x + j);
                        sum = v * (float8)(weights[i * 7 + j]) + sum;
                    }
                STORE8(out + y * cols + x, sum);
            }
            for (; x < x1; x++) {
                float sum = 0.0f;
                for (int i = 0; i < 7; i++)
                    for (int j = 0; j < 7; j++) sum += image[(y + i) * stride + x + j] * weights[i * 7 + j];
                out[y * cols + x] = sum;
            }
        }
    }

    // Needs x1 - x0 to be a multiple of BW, and y1 - y0 >= RY.
    static inline __attribute__((always_inline)) void do_blocks(__global float *restrict out,
                                                                __global const float *restrict image,
                                                                __constant float *weights, long rows, long cols,
                                                                int x0, int x1, int y0, int y1) {
        const long stride = cols + 6;
    #pragma unroll 1
        for (long yy = y0; yy < y1; yy += RY) {
            // The last strip may overlap the one before it, inside this work-item's own tile.
            const long y = yy + RY <= y1 ? yy : (long)(y1 - RY);
    #if PF
            const long yn = y + 2 * RY <= rows ? y + RY : y;
            __global const float *next_in = image + (yn + 6) * stride;
            __global const float *next_out = out + yn * cols;
    #endif
    #pragma unroll 1
            for (long x = x0; x < x1; x += BW) {
                __global const float *p = image + y * stride + x;
    #if PF
    #pragma unroll
                for (int k = 0; k < RY * BW; k += 16) {
                    FETCH(next_in + x * RY + k);
    #if PF == 2
                    FETCH(next_out + x * RY + k);
    #endif
                }
    #endif
                float8 acc[RY * VX];
    #pragma unroll
                for (int k = 0; k < RY * VX; k++) acc[k] = (float8)(0.0f);

    #pragma unroll 1
                for (long j = 0; j < 7; j++) {
                    float8 w[7];
    #pragma unroll
                    for (int r = 0; r < RY + 6; r++) {
                        if (r < 7) {
                            float8 t = (float8)(weights[r * 7 + j]);
                            KEEP(t);
                            w[r] = t;
                        }
    #pragma unroll
                        for (int u = 0; u < VX; u++) {
                            float8 v = LOAD8(p + j + r * stride + 8 * u);
    #pragma unroll
                            for (int o = 0; o < RY; o++) {
                                if (r - o >= 0 && r - o < 7) {
                                    float8 a = v * w[r - o] + acc[o * VX + u];
                                    KEEP(a);
                                    acc[o * VX + u] = a;
                                }
                            }
                        }
                    }
                }

                __global float *q = out + y * cols + x;
    #pragma unroll
                for (int o = 0; o < RY; o++) {
    #pragma unroll
                    for (int u = 0; u < VX; u++) STORE8(q + o * cols + 8 * u, acc[o * VX + u]);
                }
            }
        }
    }

    __kernel void convolution(__global float *restrict out, __global const float *restrict image,
                              __constant float *weights, int rows, int cols) {
        const int x0 = (int)get_group_id(0) * TILE_X;
        const int y0 = (int)get_group_id(1) * TILE_Y;
        if (x0 >= cols || y0 >= rows) return;
        const int x1 = min(x0 + TILE_X, cols);
        const int y1 = min(y0 + TILE_Y, rows);
        int xm = x0;

        if (y1 - y0 >= RY) {
            xm = x0 + (x1 - x0) / BW * BW;
            if (cols == 768)
                do_blocks(out, image, weights, rows, 768, 0, 768, y0, y1);
            else
                do_blocks(out, image, weights, rows, cols, x0, xm, y0, y1);
        }
        if (xm < x1) do_edge(out, image, weights, cols, xm, x1, y0, y1);
    }
    ```

    ```json
    {"knobs": {"SHAPE": [0, 1, 2, 3], "STRIPS": [3, 8], "PIN": [0, 1], "PF": [0, 1, 2]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 105.34988767399955
