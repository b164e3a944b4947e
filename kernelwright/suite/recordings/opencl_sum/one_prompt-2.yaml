version: 1
ended: 1798211093.8219452
request:
  place:
    kernel: opencl_sum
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

      It is timed with total[1], x[2000000], n=2000000.
      The original takes 14.4 ms.
      The original is the specification:

      ```opencl
      // Adds every element to total: a tree in each block, then one atomic. The block size is a power of two.
      #ifndef block_size_x
      #define block_size_x 256
      #endif

      __kernel void sum(__global int *total, __global const int *x, int n) {
          __local int part[block_size_x];
          int t = get_local_id(0), i = get_global_id(0);
          part[t] = i < n ? x[i] : 0;
          for (int step = block_size_x / 2; step > 0; step /= 2) {
              barrier(CLK_LOCAL_MEM_FENCE);
              if (t < step) part[t] += part[t + step];
          }
          if (t == 0) atomic_add(total, part[0]);
      }
      ```

      This is one_prompt-1, the version to improve:

      ```opencl
      // Adds every element to total: each single-thread block sums one chunk, then does one atomic.
      #ifndef BLOCKS
      #define BLOCKS 32
      #endif
      #ifndef STREAMS
      #define STREAMS 4
      #endif
      #define block_size_x 1
      #define grid_size_x BLOCKS

      __kernel void sum(__global int *total, __global const int *x, int n) {
          const long unit = 16 * STREAMS;
          const long groups = (long)get_num_groups(0);
          const long chunk = (((long)n + groups - 1) / groups + unit - 1) / unit * unit;
          const long begin = (long)get_group_id(0) * chunk;
          if (begin >= n) return;

          const long len = min(chunk, (long)n - begin);
          const long span = len / unit * 16;
          __global const uint *p = (__global const uint *)x + begin;

          uint8 a = (uint8)(0u), b = (uint8)(0u);
          for (long i = 0; i < span; i += 16) {
              #pragma unroll
              for (int k = 0; k < STREAMS; k++) {
                  __global const uint *q = p + k * span + i;
                  a += vload8(0, q);
                  b += vload8(1, q);
              }
          }
          a += b;
          uint4 h = a.lo + a.hi;
          uint s = h.x + h.y + h.z + h.w;
          for (long i = span * STREAMS; i < len; i++) s += p[i];

          atomic_add(total, as_int(s));
      }
      ```

      It takes 0.257 ms. Touching each argument once in that time is 31.2 GB/s; a plain copy of as much data reaches 8.73 GB/s here.

      The best time in ms at each value of each knob:
      - BLOCKS: 1 -> 0.384, 2 -> 0.302, 4 -> 0.271, 8 -> 0.294, 16 -> 0.301, 32 -> 0.257, 64 -> 0.338
      - STREAMS: 1 -> 0.449, 2 -> 0.32, 4 -> 0.257, 8 -> 0.294

      The compiler's remarks:
      It is launched with block (1), grid (32), and declares 0 bytes of local memory.

      ## Tried so far

      ### one_prompt-1, from original
      I replaced the barrier tree with a few single-thread blocks that each sum a contiguous chunk using AVX2-width vector accumulators over several memory streams, followed by one atomic per block.
      Outcome: 28 configurations, best 0.257 ms, 36.31x (24.25 to 54.36) against original: confirmed


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void sum(int *total, const int *x, int n)`, and give one complete source file.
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
    I aligned the vector loads to cache lines, staggered the streams by an odd number of lines to avoid cache-set conflicts, gave each stream its own accumulator, and added optional in-bounds software prefetching (not compiled or timed).

    ```opencl
    // Adds every element to total: each single-thread block sums whole cache lines
    // over several streams, then does one atomic.
    #ifndef BLOCKS
    #define BLOCKS 32
    #endif
    #ifndef STREAMS
    #define STREAMS 4
    #endif
    // Prefetch distance in cache lines; 0 turns it off.
    #ifndef PF
    #define PF 0
    #endif
    #define block_size_x 1
    #define grid_size_x BLOCKS

    __kernel void sum(__global int *total, __global const int *x, int n) {
        if (n <= 0) return;
        __global const uint *u = (__global const uint *)x;
        const int g = (int)get_group_id(0);

        // Elements before the first 64-byte boundary, and whole lines after it.
        const int head = min(n, (int)(((64 - ((size_t)u & 63)) & 63) >> 2));
        const int lines = (n - head) >> 4;

        // An odd span puts the streams in different cache sets.
        const int per = ((lines + BLOCKS * STREAMS - 1) / (BLOCKS * STREAMS)) | 1;
        const int begin = g * per * STREAMS;
        const int len = min(per * STREAMS, lines - begin);

        uint s = 0;
        if (g == 0) {
            for (int i = 0; i < head; i++) s += u[i];
            for (int i = head + lines * 16; i < n; i++) s += u[i];
        }

        if (len > 0) {
            __global const uint8 *p = (__global const uint8 *)(u + head) + 2 * (long)begin;
            const long span = 2 * (long)(len / STREAMS);

            uint8 acc[STREAMS];
            #pragma unroll
            for (int k = 0; k < STREAMS; k++) acc[k] = (uint8)(0u);

            long i = 0;
    #if PF > 0
            for (; i < span - 2 * PF; i += 2) {
                #pragma unroll
                for (int k = 0; k < STREAMS; k++) {
                    __global const uint8 *q = p + k * span + i;
    #if defined(__x86_64__)
                    __asm__ volatile("prefetcht0 %c1(%0)" : : "r"((ulong)q), "i"(PF * 64));
    #else
                    prefetch(q + 2 * PF, 2);
    #endif
                    acc[k] += q[0] + q[1];
                }
            }
    #endif
            for (; i < span; i += 2) {
                #pragma unroll
                for (int k = 0; k < STREAMS; k++) {
                    __global const uint8 *q = p + k * span + i;
                    acc[k] += q[0] + q[1];
                }
            }

            uint8 a = (uint8)(0u);
            #pragma unroll
            for (int k = 0; k < STREAMS; k++) a += acc[k];
            for (long j = span * STREAMS; j < 2 * (long)len; j++) a += p[j];

            const uint4 h = a.lo + a.hi;
            s += h.x + h.y + h.z + h.w;
        }

        if (s != 0u) atomic_add(total, as_int(s));
    }
    ```

    ```json
    {"knobs": {"BLOCKS": [2, 4, 16, 32], "STREAMS": [2, 4, 6, 8], "PF": [0, 8, 24]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 215.33688155799973
