version: 1
ended: 1798210971.8940072
request:
  place:
    kernel: opencl_histogram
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

      It is timed with bins[256], data[1000000], n=1000000.
      The original takes 14 ms.
      This is the original:

      ```opencl
      // Adds each byte's count to its bin.
      #ifndef block_size_x
      #define block_size_x 256
      #endif

      __kernel void histogram(__global uint *bins, __global const uchar *data, int n) {
          int i = get_global_id(0);
          if (i < n) atomic_inc(&bins[data[i]]);
      }
      ```

      It takes 8.03 ms. Touching each argument once in that time is 0.125 GB/s; a plain copy of as much data reaches 7.92 GB/s here.

      The best time in ms at each value of each knob:
      - block_size_x: 64 -> 15.4, 128 -> far slower, 256 -> 16.5, 512 -> 16.3, 1024 -> 8.03

      The compiler's remarks:
      It is launched with block (256), grid ((problem_size_x + 255) / 256), and declares 0 bytes of local memory.

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void histogram(uint *bins, const uchar *data, int n)`, and give one complete source file.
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
    I replaced the per-byte atomics with a few single-thread groups that each count a contiguous chunk into private tables (interleaved sub-histograms, or optionally a byte-pair table) and then do at most one atomic add per bin.

    ```opencl
    // Adds each byte's count to its bin.
    #ifndef block_size_x
    #define block_size_x 1
    #endif
    #ifndef GROUPS
    #define GROUPS 2
    #endif
    // Number of sub-histograms (a power of two).
    #ifndef COPIES
    #define COPIES 8
    #endif
    // 0: byte loads, 1: 32-bit loads, 2: count pairs of bytes.
    #ifndef MODE
    #define MODE 1
    #endif
    #define grid_size_x GROUPS

    #define STRIDE 272
    #define H(c, b) h[((c) & (COPIES - 1)) * STRIDE + (size_t)(b)]

    typedef uint __attribute__((may_alias)) word_t;
    typedef ushort __attribute__((may_alias)) pair_t;

    __kernel void histogram(__global uint *bins, __global const uchar *data, int n) {
        if (n <= 0) return;
        const size_t total = (size_t)n;
        const size_t workers = get_global_size(0);
        const size_t chunk = ((total + workers - 1) / workers + 63) & ~(size_t)63;
        const size_t start = get_global_id(0) * chunk;
        if (start >= total) return;
        size_t left = total - start;
        if (left > chunk) left = chunk;
        __global const uchar *p = data + start;

        uint h[COPIES * STRIDE] __attribute__((aligned(64)));
        for (int i = 0; i < COPIES * STRIDE; i++) h[i] = 0;

        // Reach an aligned address.
        while (left > 0 && ((size_t)p & 3) != 0) {
            H(0, *p)++;
            p++;
            left--;
        }

    #if MODE == 0
        for (; left >= 32; left -= 32, p += 32) {
            #pragma unroll
            for (int k = 0; k < 32; k++) H(k, p[k])++;
        }
    #elif MODE == 1
        for (; left >= 32; left -= 32, p += 32) {
            #pragma unroll
            for (int k = 0; k < 8; k++) {
                uint w = ((__global const word_t *)p)[k];
                H(4 * k, w & 255u)++;
                H(4 * k + 1, (w >> 8) & 255u)++;
                H(4 * k + 2, (w >> 16) & 255u)++;
                H(4 * k + 3, w >> 24)++;
            }
        }
    #else
        uchar t[65536] __attribute__((aligned(64)));
        for (int i = 0; i < 65536; i++) t[i] = 0;
        for (; left >= 32; left -= 32, p += 32) {
            #pragma unroll
            for (int k = 0; k < 16; k++) {
                size_t v = ((__global const pair_t *)p)[k];
                uchar c = (uchar)(t[v] + 1);
                t[v] = c;
                if (__builtin_expect(c == 0, 0)) {
                    h[v & 255] += 256;
                    h[v >> 8] += 256;
                }
            }
        }
        // Row and column sums are at most 256 * 255, so they fit in 16 bits.
        ushort col[256] __attribute__((aligned(64)));
        for (int i = 0; i < 256; i++) col[i] = 0;
        for (int r = 0; r < 256; r++) {
            ushort row = 0;
            for (int i = 0; i < 256; i++) {
                ushort x = t[r * 256 + i];
                col[i] += x;
                row += x;
            }
            h[r] += row;
        }
        for (int i = 0; i < 256; i++) h[i] += col[i];
    #endif

        for (size_t i = 0; i < left; i++) H(0, p[i])++;

        for (int c = 1; c < COPIES; c++)
            for (int b = 0; b < 256; b++) h[b] += h[c * STRIDE + b];

        for (int b = 0; b < 256; b++)
            if (h[b] != 0) atomic_add(&bins[b], h[b]);
    }
    ```

    ```json
    {"knobs": {"block_size_x": [1], "GROUPS": [1, 2, 4, 8], "COPIES": [1, 4, 8, 16], "MODE": [0, 1, 2]}, "restrictions": ["MODE != 2 or COPIES == 1"]}
    ```
  model: command:relay
  seconds: 291.5183816179997
