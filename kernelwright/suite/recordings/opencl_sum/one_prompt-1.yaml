version: 1
ended: 1798210858.216366
request:
  place:
    kernel: opencl_sum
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

      It is timed with total[1], x[2000000], n=2000000.
      The original takes 14.4 ms.
      This is the original:

      ```opencl
      // Adds every element to total: a tree in each block, then one atomic. The block size is a power of two.
      #ifndef block_size_x
      #define block_size_x 64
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

      It takes 9.94 ms. Touching each argument once in that time is 0.805 GB/s; a plain copy of as much data reaches 8.73 GB/s here.

      The best time in ms at each value of each knob:
      - block_size_x: 64 -> 9.94, 128 -> 13.6, 256 -> 12.3, 512 -> 20.1, 1024 -> 11.9

      The compiler's remarks:
      It is launched with block (64), grid ((problem_size_x + 63) / 64), and declares 256 bytes of local memory.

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
  parent: original
reply:
  text: |
    I replaced the barrier tree with a few single-thread blocks that each sum a contiguous chunk using AVX2-width vector accumulators over several memory streams, followed by one atomic per block.

    ```opencl
    // Adds every element to total: each single-thread block sums one chunk, then does one atomic.
    #ifndef BLOCKS
    #define BLOCKS 16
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

    ```json
    {"knobs": {"BLOCKS": [1, 2, 4, 8, 16, 32, 64], "STREAMS": [1, 2, 4, 8]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 229.470768227
