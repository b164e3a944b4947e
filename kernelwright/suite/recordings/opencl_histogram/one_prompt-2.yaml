version: 1
ended: 1798211458.0059886
request:
  place:
    kernel: opencl_histogram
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

      It is timed with bins[256], data[1000000], n=1000000.
      The original takes 11.7 ms.
      The original is the specification:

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

      This is one_prompt-1, the version to improve:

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

      It takes 0.228 ms. Touching each argument once in that time is 4.39 GB/s; a plain copy of as much data reaches 13.7 GB/s here.

      The best time in ms at each value of each knob:
      - GROUPS: 1 -> 0.368, 2 -> 0.228, 4 -> 0.387, 8 -> 0.243
      - COPIES: 1 -> 0.243, 8 -> 0.228
      - MODE: 0 -> 0.243, 1 -> 0.228

      The compiler's remarks:
      It is launched with block (1), grid (2), and declares 0 bytes of local memory.

      ## Tried so far

      ### one_prompt-1, from original
      I replaced the per-byte atomics with a few single-thread groups that each count a contiguous chunk into private tables (interleaved sub-histograms, or optionally a byte-pair table) and then do at most one atomic add per bin.
      Outcome: 6 configurations, best 0.228 ms, 41.51x (15.51 to 111.11) against original: confirmed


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
  parent: one_prompt-1
reply:
  text: |
    I count a tunable share of each 32-byte block as byte pairs (one increment per two bytes, with overflow carried into the bins) and the rest in L1-resident sub-histograms, so that fewer stores are needed and the two kinds of work overlap.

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
    #define COPIES 4
    #endif
    // How many of every 8 words are counted as byte pairs.
    #ifndef PAIRS
    #define PAIRS 6
    #endif
    // 0: narrow loads, 1: 32-bit loads.
    #ifndef WIDE
    #define WIDE 1
    #endif
    #define grid_size_x GROUPS

    #define STRIDE 272
    #define H(c, b) h[((c) & (COPIES - 1)) * STRIDE + (size_t)(b)]
    #define PAIR(x) do {                              \
            size_t v = (x);                           \
            if (__builtin_expect(++t[v] == 0, 0)) {   \
                h[v & 255] += 256;                    \
                h[v >> 8] += 256;                     \
            }                                         \
        } while (0)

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
    #if PAIRS > 0
        uchar t[65536] __attribute__((aligned(64)));
        for (int i = 0; i < 65536; i++) t[i] = 0;
    #endif

        // Reach an aligned address.
        while (left > 0 && ((size_t)p & 3) != 0) {
            H(0, *p)++;
            p++;
            left--;
        }

        for (; left >= 32; left -= 32, p += 32) {
            #pragma unroll
            for (int k = 0; k < 8; k++) {
    #if WIDE
                const uint w = ((__global const word_t *)p)[k];
    #endif
    #if PAIRS > 0
                if (((k * PAIRS) & 7) < PAIRS) {
    #if WIDE
                    PAIR(w & 65535u);
                    PAIR(w >> 16);
    #else
                    PAIR(((__global const pair_t *)p)[2 * k]);
                    PAIR(((__global const pair_t *)p)[2 * k + 1]);
    #endif
                } else
    #endif
                {
    #if WIDE
                    H(4 * k, w & 255u)++;
                    H(4 * k + 1, (w >> 8) & 255u)++;
                    H(4 * k + 2, (w >> 16) & 255u)++;
                    H(4 * k + 3, w >> 24)++;
    #else
                    H(4 * k, p[4 * k])++;
                    H(4 * k + 1, p[4 * k + 1])++;
                    H(4 * k + 2, p[4 * k + 2])++;
                    H(4 * k + 3, p[4 * k + 3])++;
    #endif
                }
            }
        }

        for (size_t i = 0; i < left; i++) H(0, p[i])++;

    #if PAIRS > 0
        // Row and column sums are at most 256 * 255, so they fit in 16 bits.
        ushort16 col[16];
        for (int i = 0; i < 16; i++) col[i] = (ushort16)(0);
        for (int r = 0; r < 256; r++) {
            ushort16 row = (ushort16)(0);
            #pragma unroll
            for (int i = 0; i < 16; i++) {
                ushort16 x = __builtin_convertvector(
                    *(const uchar16 *)(t + r * 256 + i * 16), ushort16);
                col[i] += x;
                row += x;
            }
            ushort8 s8 = row.lo + row.hi;
            ushort4 s4 = s8.lo + s8.hi;
            ushort2 s2 = s4.lo + s4.hi;
            h[r] += (uint)s2.x + (uint)s2.y;
        }
        for (int i = 0; i < 256; i++) h[i] += ((const pair_t *)col)[i];
    #endif

        for (int c = 1; c < COPIES; c++)
            for (int b = 0; b < 256; b++) h[b] += h[c * STRIDE + b];

        for (int b = 0; b < 256; b++)
            if (h[b] != 0) atomic_add(&bins[b], h[b]);
    }
    ```

    ```json
    {"knobs": {"PAIRS": [0, 4, 6, 8], "WIDE": [0, 1], "COPIES": [1, 4], "GROUPS": [2, 8]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 97.31829896800082
