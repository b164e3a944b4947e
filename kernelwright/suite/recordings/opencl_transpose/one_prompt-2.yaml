version: 1
ended: 1798211461.458007
request:
  place:
    kernel: opencl_transpose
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

      It is timed with out[2000 x 2000], in[2000 x 2000], rows=2000, cols=2000.
      The original takes 7.5 ms.
      The original is the specification:

      ```opencl
      // Transposes a row-major matrix.
      #ifndef block_size_x
      #define block_size_x 16
      #endif
      #ifndef block_size_y
      #define block_size_y 16
      #endif

      __kernel void transpose(__global float *out, __global const float *in, int rows, int cols) {
          int col = get_global_id(0), row = get_global_id(1);
          if (row < rows && col < cols) out[col * rows + row] = in[row * cols + col];
      }
      ```

      This is one_prompt-1, the version to improve:

      ```opencl
      // Transposes a row-major matrix.
      #ifndef TW
      #define TW 512
      #endif
      #ifndef TH
      #define TH 128
      #endif
      #ifndef RH
      #define RH 128
      #endif
      #ifndef NT
      #define NT 1
      #endif
      #ifndef PF
      #define PF 0
      #endif

      #define block_size_x 1
      #define block_size_y 1
      #define grid_div_x TW
      #define grid_div_y TH

      typedef float f4u __attribute__((ext_vector_type(4), aligned(4)));
      typedef float f8u __attribute__((ext_vector_type(8), aligned(4)));

      #define LD(p) (*(__global const f4u *)(p))
      #define LD2(p, k) __builtin_shufflevector(LD((p) + (k) * C), LD((p) + ((k) + 4) * C), 0, 1, 2, 3, 4, 5, 6, 7)
      #define LO(a, b) __builtin_shufflevector(a, b, 0, 8, 1, 9, 4, 12, 5, 13)
      #define HI(a, b) __builtin_shufflevector(a, b, 2, 10, 3, 11, 6, 14, 7, 15)
      #define LO2(a, b) __builtin_shufflevector(a, b, 0, 1, 8, 9, 4, 5, 12, 13)
      #define HI2(a, b) __builtin_shufflevector(a, b, 2, 3, 10, 11, 6, 7, 14, 15)

      // 8 rows x 4 columns -> 4 vectors of 8
      #define TR(p, o0, o1, o2, o3) { \
          float8 x0 = LD2(p, 0), x1 = LD2(p, 1), x2 = LD2(p, 2), x3 = LD2(p, 3); \
          float8 t0 = LO(x0, x1), t1 = HI(x0, x1), t2 = LO(x2, x3), t3 = HI(x2, x3); \
          o0 = LO2(t0, t2); o1 = HI2(t0, t2); o2 = LO2(t1, t3); o3 = HI2(t1, t3); }

      #define ST_PLAIN(v, p) (*(__global f8u *)(p) = (v))
      #define ST_STREAM(v, p) __builtin_nontemporal_store(v, (__global float8 *)(p))

      #define TILE(ST) \
          for (int rb = r0; rb < rv; rb += RH) { \
              const int re = rb + RH < rv ? rb + RH : rv; \
              for (int c = c0; c < cv; c += 4) { \
                  for (int r = rb; r < re; r += 16) { \
                      __global const float *p = in + r * C + c; \
                      __global float *q = out + c * R + r; \
                      if (PF && c + PF < cols) { \
                          __global const float *f = p + (c & 12) * C + PF; \
                          __builtin_prefetch((const void *)(size_t)(f), 0, 3); \
                          __builtin_prefetch((const void *)(size_t)(f + C), 0, 3); \
                          __builtin_prefetch((const void *)(size_t)(f + 2 * C), 0, 3); \
                          __builtin_prefetch((const void *)(size_t)(f + 3 * C), 0, 3); \
                      } \
                      float8 a0, a1, a2, a3, b0, b1, b2, b3; \
                      TR(p, a0, a1, a2, a3) \
                      TR(p + 8 * C, b0, b1, b2, b3) \
                      ST(a0, q);         ST(b0, q + 8); \
                      ST(a1, q + R);     ST(b1, q + R + 8); \
                      ST(a2, q + 2 * R); ST(b2, q + 2 * R + 8); \
                      ST(a3, q + 3 * R); ST(b3, q + 3 * R + 8); \
                  } \
              } \
          }

      #if PF == 0
      #define __builtin_prefetch(a, b, c) ((void)0)
      #endif

      __kernel void transpose(__global float *restrict out, __global const float *restrict in, int rows, int cols) {
          const long R = rows, C = cols;
          const int gy = get_group_id(1);
          const int c0 = (int)get_group_id(0) * TW;
          if (c0 >= cols) return;
          const int c1 = min(c0 + TW, cols);
          const int cv = c0 + ((c1 - c0) & ~3);

          // Shift the tiles so that their output starts on a cache line.
          const int lined = (rows & 15) == 0;
          const int off = lined ? (int)((16 - (((size_t)out >> 2) & 15)) & 15) : 0;
          const int r0 = min(off + gy * TH, rows);
          const int r1 = min(r0 + TH, rows);
          const int rv = r0 + ((r1 - r0) & ~15);

          if (NT && lined) {
              TILE(ST_STREAM)
      #if NT && defined(__x86_64__) && __has_builtin(__builtin_ia32_sfence)
              __builtin_ia32_sfence();
      #endif
          } else {
              TILE(ST_PLAIN)
          }

          // Edges.
          for (int c = cv; c < c1; c++)
              for (int r = r0; r < rv; r++) out[c * R + r] = in[r * C + c];
          if (rv < r1)
              for (int c = c0; c < c1; c++)
                  for (int r = rv; r < r1; r++) out[c * R + r] = in[r * C + c];
          if (gy == 0 && off > 0)
              for (int c = c0; c < c1; c++)
                  for (int r = 0; r < off; r++) out[c * R + r] = in[r * C + c];
      }
      ```

      It takes 1.63 ms. Touching each argument once in that time is 19.6 GB/s; a plain copy of as much data reaches 9.34 GB/s here.

      The best time in ms at each value of each knob:
      - TW: 64 -> 1.96, 512 -> 1.63, 2048 -> 2.62
      - RH: 32 -> 1.9, 64 -> 2.62, 128 -> 1.63
      - NT: 0 -> 2.62, 1 -> 1.63

      The compiler's remarks:
      It is launched with block (1, 1), grid ((problem_size_x + 511) / 512, (problem_size_y + 127) / 128), and declares 0 bytes of local memory.

      ## Tried so far

      ### one_prompt-1, from original
      Each work-group is now one thread that transposes a large tile with AVX register shuffles and writes whole, aligned cache lines with optional non-temporal stores and input prefetching (not compiled or timed here).
      Outcome: 6 configurations, best 1.63 ms, 2.89x (1.67 to 5.02) against original: confirmed


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void transpose(float *out, const float *in, int rows, int cols)`, and give one complete source file.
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
    I kept the streaming AVX transpose but split each tile into bands and added software prefetching, either a few cache lines ahead in every row or sequentially through the next band, so that reads overlap the stores (not compiled or timed here).

    ```opencl
    // Transposes a row-major matrix.
    #ifndef TW
    #define TW 512
    #endif
    #ifndef TH
    #define TH 512
    #endif
    #ifndef RH
    #define RH 64
    #endif
    // 0: none, 1: ahead in each row, 2: next band (T0), 3: next band (T1)
    #ifndef PF
    #define PF 2
    #endif

    #define block_size_x 1
    #define block_size_y 1
    #define grid_div_x TW
    #define grid_div_y TH

    typedef float f4u __attribute__((ext_vector_type(4), aligned(4)));
    typedef float f8u __attribute__((ext_vector_type(8), aligned(4)));

    #define LD(p) (*(__global const f4u *)(p))
    #define LD2(p, k) __builtin_shufflevector(LD((p) + (k) * C), LD((p) + ((k) + 4) * C), 0, 1, 2, 3, 4, 5, 6, 7)
    #define LO(a, b) __builtin_shufflevector(a, b, 0, 8, 1, 9, 4, 12, 5, 13)
    #define HI(a, b) __builtin_shufflevector(a, b, 2, 10, 3, 11, 6, 14, 7, 15)
    #define LO2(a, b) __builtin_shufflevector(a, b, 0, 1, 8, 9, 4, 5, 12, 13)
    #define HI2(a, b) __builtin_shufflevector(a, b, 2, 3, 10, 11, 6, 7, 14, 15)

    // 8 rows x 4 columns -> 4 vectors of 8
    #define TR(p, o0, o1, o2, o3) { \
        float8 x0 = LD2(p, 0), x1 = LD2(p, 1), x2 = LD2(p, 2), x3 = LD2(p, 3); \
        float8 t0 = LO(x0, x1), t1 = HI(x0, x1), t2 = LO(x2, x3), t3 = HI(x2, x3); \
        o0 = LO2(t0, t2); o1 = HI2(t0, t2); o2 = LO2(t1, t3); o3 = HI2(t1, t3); }

    #define ST_PLAIN(v, p) (*(__global f8u *)(p) = (v))
    #define ST_STREAM(v, p) __builtin_nontemporal_store(v, (__global float8 *)(p))

    #if !defined(__x86_64__)
    #define FETCH(a) ((void)0)
    #elif PF == 3
    #define FETCH(a) __asm__ volatile("prefetcht1 (%0)" : : "r"((size_t)(a)))
    #else
    #define FETCH(a) __asm__ volatile("prefetcht0 (%0)" : : "r"((size_t)(a)))
    #endif

    #if PF == 0
    #define AHEAD
    #elif PF == 1
    #define AHEAD \
        if (c + 32 < cols) { \
            __global const float *f = p + (c & 12) * C + 32; \
            FETCH(f); FETCH(f + C); FETCH(f + 2 * C); FETCH(f + 3 * C); \
        }
    #else
    #define AHEAD \
        if (pr < rv) { \
            __global const float *f = in + pr * C + pc; \
            FETCH(f); \
            if (pc + 48 < c1) { FETCH(f + 16); FETCH(f + 32); FETCH(f + 48); } \
            else { if (pc + 16 < c1) FETCH(f + 16); if (pc + 32 < c1) FETCH(f + 32); } \
            pc += 64; \
            if (pc >= c1) { FETCH(in + pr * C + c1 - 1); pc = c0; pr++; } \
        }
    #endif

    #define TILE(ST) \
        for (int rb = r0; rb < rv; rb += RH) { \
            const int re = rb + RH < rv ? rb + RH : rv; \
            int pr = re, pc = c0; \
            for (int c = c0; c < cv; c += 4) { \
                for (int r = rb; r < re; r += 16) { \
                    __global const float *p = in + r * C + c; \
                    __global float *q = out + c * R + r; \
                    AHEAD \
                    float8 a0, a1, a2, a3, b0, b1, b2, b3; \
                    TR(p, a0, a1, a2, a3) \
                    TR(p + 8 * C, b0, b1, b2, b3) \
                    ST(a0, q);         ST(b0, q + 8); \
                    ST(a1, q + R);     ST(b1, q + R + 8); \
                    ST(a2, q + 2 * R); ST(b2, q + 2 * R + 8); \
                    ST(a3, q + 3 * R); ST(b3, q + 3 * R + 8); \
                } \
            } \
        }

    __kernel void transpose(__global float *restrict out, __global const float *restrict in, int rows, int cols) {
        const long R = rows, C = cols;
        const int gy = get_group_id(1);
        const int c0 = (int)get_group_id(0) * TW;
        if (c0 >= cols) return;
        const int c1 = min(c0 + TW, cols);
        const int cv = c0 + ((c1 - c0) & ~3);

        // Shift the tiles so that their output starts on a cache line.
        const int lined = (rows & 15) == 0;
        const int off = lined ? (int)((16 - (((size_t)out >> 2) & 15)) & 15) : 0;
        const int r0 = min(off + gy * TH, rows);
        const int r1 = min(r0 + TH, rows);
        const int rv = r0 + ((r1 - r0) & ~15);

        if (lined) {
            TILE(ST_STREAM)
    #if defined(__x86_64__) && __has_builtin(__builtin_ia32_sfence)
            __builtin_ia32_sfence();
    #endif
        } else {
            TILE(ST_PLAIN)
        }

        // Edges.
        for (int c = cv; c < c1; c++)
            for (int r = r0; r < rv; r++) out[c * R + r] = in[r * C + c];
        if (rv < r1)
            for (int c = c0; c < c1; c++)
                for (int r = rv; r < r1; r++) out[c * R + r] = in[r * C + c];
        if (gy == 0 && off > 0)
            for (int c = c0; c < c1; c++)
                for (int r = 0; r < off; r++) out[c * R + r] = in[r * C + c];
    }
    ```

    ```json
    {"knobs": {"TW": [256, 512], "TH": [128, 512], "RH": [32, 64, 128], "PF": [0, 1, 2, 3]}, "restrictions": ["PF < 2 or TH > 128"]}
    ```
  model: command:relay
  seconds: 110.30793658899984
