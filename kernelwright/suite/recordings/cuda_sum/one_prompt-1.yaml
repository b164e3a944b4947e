version: 1
ended: 1798291542.925487
request:
  place:
    kernel: cuda_sum
    stage: one_prompt
    round: 1
    slot: 0
  messages:
  - role: user
    content: |-
      Make this CUDA kernel faster on the device below.

      ## Device

      - max threads per block: 1024
      - max shared bytes: 101376
      - compute capability: 8.6
      - compiler: NVRTC 13.0
      - compiler flags: -arch=sm_86
      - architecture: sm_86, Ampere
      - tensor cores: wmma on f16; ldmatrix, mma.sync m16n8k8 on f16, and m8n8k16 on int8; mma.sync m16n8k16 on f16 and bf16, m16n8k8 on tf32, m16n8k32 on int8, and m8n8k4 on f64
      - also offers: cp.async, mbarrier and redux.sync
      - limits: 255 registers a thread and 65,536 a block; 48 KiB of static shared memory, and the rest dynamic
      - headers: NVIDIA's own, such as cuda_fp16.h, cuda_bf16.h, mma.h, cuda_pipeline.h, cooperative groups and CUB

      ## Kernel

      Write for a real GPU of this architecture. Nothing is timed here: a virtual one checks the code, and counts what it does with total[1], x[2097152], n=2097152.
      Those sizes are cut down. On the GPU, 2097152 becomes 67108864.
      This is the original:

      ```cuda
      // Adds every element to total: a tree in each block, then one atomic. The block size is a power of two.
      #ifndef block_size_x
      #define block_size_x 256
      #endif

      __global__ void sum(int *total, const int *x, int n) {
          __shared__ int part[block_size_x];
          int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
          part[t] = i < n ? x[i] : 0;
          for (int step = block_size_x / 2; step > 0; step /= 2) {
              __syncthreads();
              if (t < step) part[t] += part[t + step];
          }
          if (t == 0) atomicAdd(total, part[0]);
      }
      ```

      Counted in one launch, over all threads: 103M instructions, 8.42M bytes loaded in 270k sectors, 32.8k bytes stored in 8.19k sectors, 0 bank conflicts in 369k shared requests. It has 12 registers a thread.

      The compiler's remarks:
      It uses 12 registers a thread and 1024 bytes of static shared memory, and spills 0 bytes. It is launched with block (256), grid ((problem_size_x + 255) / 256).

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void sum(int *total, const int *x, int n)`, and give one complete source file.
      - Every argument must end as the original leaves it, for every size from 1 up (odd and non-square too) and any data. Outputs may hold junk on entry. Float sums may be reordered, but the error must stay within a few times the original's own rounding error, for small results too.
      - Arrays start at a multiple of 256 bytes, and nothing outside them may be read or written. No two overlap.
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
    Each thread now sums several coalesced 128-bit loads in registers (with bounds checks only in the last, partial block), and the shared-memory tree is replaced by `redux.sync` warp reductions with one barrier and one atomic per much larger tile.

    ```cuda
    // Adds every element to total: vector loads, warp reductions, then one atomic per block.
    #ifndef block_size_x
    #define block_size_x 256
    #endif
    // 128-bit loads per thread.
    #ifndef ITEMS
    #define ITEMS 8
    #endif
    // 1: streaming (evict-first) loads; 0: read-only loads.
    #ifndef STREAM
    #define STREAM 0
    #endif

    #define grid_div_x (block_size_x * ITEMS * 4)

    #if STREAM
    #define LOAD(p) __ldcs(p)
    #else
    #define LOAD(p) __ldg(p)
    #endif

    __global__ void sum(int *total, const int *x, int n) {
        constexpr unsigned TILE = block_size_x * ITEMS * 4;
        constexpr unsigned WARPS = block_size_x / 32;
        __shared__ unsigned part[WARPS];

        const unsigned t = threadIdx.x;
        const unsigned base = blockIdx.x * TILE;
        const unsigned count = (unsigned)n;
        unsigned s = 0;  // Unsigned sums wrap, so the order does not matter.

        if (base + TILE <= count) {
            const uint4 *p = reinterpret_cast<const uint4 *>(x + base) + t;
            uint4 v[ITEMS];
    #pragma unroll
            for (int k = 0; k < ITEMS; k++) v[k] = LOAD(p + k * block_size_x);
    #pragma unroll
            for (int k = 0; k < ITEMS; k++) s += v[k].x + v[k].y + v[k].z + v[k].w;
        } else {
            const uint4 *p = reinterpret_cast<const uint4 *>(x);
            const unsigned vectors = count / 4;
    #pragma unroll 4
            for (unsigned i = base / 4 + t; i < vectors; i += block_size_x) {
                const uint4 v = LOAD(p + i);
                s += v.x + v.y + v.z + v.w;
            }
            const unsigned tail = vectors * 4 + t;
            if (tail >= base && tail < count) s += (unsigned)x[tail];
        }

        s = __reduce_add_sync(0xffffffffu, s);
        if ((t & 31) == 0) part[t >> 5] = s;
        __syncthreads();
        if (t < 32) {
            s = t < WARPS ? part[t] : 0u;
            s = __reduce_add_sync(0xffffffffu, s);
            if (t == 0) atomicAdd(total, (int)s);
        }
    }
    ```

    ```json
    {"knobs": {"block_size_x": [128, 256, 512, 1024], "ITEMS": [1, 2, 4, 8, 16], "STREAM": [0, 1]}, "restrictions": ["block_size_x * ITEMS <= 8192"]}
    ```
  model: command:relay
  seconds: 300.1293820030005
