version: 1
ended: 1798291544.7304995
request:
  place:
    kernel: cuda_vector_add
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

      Write for a real GPU of this architecture. Nothing is timed here: a virtual one checks the code, and counts what it does with c[2097152], a[2097152], b[2097152], n=2097152.
      Those sizes are cut down. On the GPU, 2097152 becomes 67108864.
      This is the original:

      ```cuda
      // Adds two vectors.
      #ifndef block_size_x
      #define block_size_x 256
      #endif

      __global__ void vector_add(float *c, const float *a, const float *b, int n) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) c[i] = a[i] + b[i];
      }
      ```

      Counted in one launch, over all threads: 46.1M instructions, 16.8M bytes loaded in 524k sectors, 8.39M bytes stored in 262k sectors. It has 12 registers a thread.

      The compiler's remarks:
      It uses 12 registers a thread and 0 bytes of static shared memory, and spills 0 bytes. It is launched with block (256), grid ((problem_size_x + 255) / 256).

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void vector_add(float *c, const float *a, const float *b, int n)`, and give one complete source file.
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
    I switched to coalesced 128-bit loads and stores, with a tunable number of vectors per thread, optional streaming cache hints, and per-element bounds checks only in the last partial block.

    ```cuda
    // Adds two vectors.
    #ifndef block_size_x
    #define block_size_x 256
    #endif
    // float4 vectors per thread.
    #ifndef ITEMS
    #define ITEMS 1
    #endif
    // 1: streaming (evict-first) loads.
    #ifndef STREAM_LOAD
    #define STREAM_LOAD 0
    #endif
    // 1: streaming (evict-first) stores.
    #ifndef STREAM_STORE
    #define STREAM_STORE 0
    #endif

    #define grid_div_x (block_size_x * ITEMS * 4)

    __device__ __forceinline__ float4 load4(const float4 *p) {
    #if STREAM_LOAD
        return __ldcs(p);
    #else
        return __ldg(p);
    #endif
    }

    __device__ __forceinline__ void store4(float4 *p, float4 v) {
    #if STREAM_STORE
        __stcs(p, v);
    #else
        *p = v;
    #endif
    }

    __global__ void vector_add(float *c, const float *a, const float *b, int n) {
        const unsigned tile = block_size_x * ITEMS * 4;
        const unsigned start = blockIdx.x * tile;

        if (start + tile <= (unsigned)n) {
            const unsigned v = blockIdx.x * (block_size_x * ITEMS) + threadIdx.x;
            const float4 *a4 = reinterpret_cast<const float4 *>(a) + v;
            const float4 *b4 = reinterpret_cast<const float4 *>(b) + v;
            float4 *c4 = reinterpret_cast<float4 *>(c) + v;

            float4 x[ITEMS], y[ITEMS];
    #pragma unroll
            for (int k = 0; k < ITEMS; k++) {
                x[k] = load4(a4 + k * block_size_x);
                y[k] = load4(b4 + k * block_size_x);
            }
    #pragma unroll
            for (int k = 0; k < ITEMS; k++) {
                store4(c4 + k * block_size_x,
                       make_float4(x[k].x + y[k].x, x[k].y + y[k].y,
                                   x[k].z + y[k].z, x[k].w + y[k].w));
            }
        } else {
            // Last, partial block.
    #pragma unroll 1
            for (unsigned i = start + threadIdx.x; i < (unsigned)n; i += block_size_x) {
                c[i] = a[i] + b[i];
            }
        }
    }
    ```

    ```json
    {"knobs": {"block_size_x": [128, 256, 512, 1024], "ITEMS": [1, 2, 4], "STREAM_LOAD": [0, 1], "STREAM_STORE": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 297.148150164001
