version: 1
ended: 1798291457.798723
request:
  place:
    kernel: cuda_softmax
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

      Write for a real GPU of this architecture. Nothing is timed here: a virtual one checks the code, and counts what it does with out[1024 x 1024], x[1024 x 1024], rows=1024, cols=1024.
      Those sizes are cut down. On the GPU, 1024 x 1024 becomes 16384 x 4096.
      This is the original:

      ```cuda
      // The softmax of each row.
      #ifndef block_size_x
      #define block_size_x 64
      #endif

      __global__ void softmax(float *out, const float *x, int rows, int cols) {
          int row = blockIdx.x * blockDim.x + threadIdx.x;
          if (row >= rows) return;
          const float *in = x + (size_t)row * cols;
          float top = in[0], sum = 0;
          for (int j = 1; j < cols; j++) top = fmaxf(top, in[j]);
          for (int j = 0; j < cols; j++) sum += expf(in[j] - top);
          for (int j = 0; j < cols; j++) out[(size_t)row * cols + j] = expf(in[j] - top) / sum;
      }
      ```

      Counted in one launch, over all threads: 41M instructions, 12.6M bytes loaded in 3.15M sectors, 4.19M bytes stored in 1.05M sectors. It has 39 registers a thread.

      The compiler's remarks:
      It uses 39 registers a thread and 0 bytes of static shared memory, and spills 0 bytes. It is launched with block (64), grid ((problem_size_x + 63) / 64).

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void softmax(float *out, const float *x, int rows, int cols)`, and give one complete source file.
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
    I gave each row its own block, which keeps the row in registers (one coalesced float4 read, one `expf` and one write per element) and reduces with warp shuffles, with a general fallback for long rows or widths that are not a multiple of 4.

    ```cuda
    // The softmax of each row: one block per row, the row held in registers.
    #ifndef block_size_x
    #define block_size_x 256
    #endif
    #ifndef STREAM_LOAD
    #define STREAM_LOAD 0
    #endif
    #ifndef STREAM_STORE
    #define STREAM_STORE 0
    #endif
    #define grid_size_x (rows)

    #define MAX_COLS 4096
    #define VECS (MAX_COLS / (4 * block_size_x))
    #define WARPS (block_size_x / 32)
    #define NEG_INF __int_as_float(0xff800000)

    __device__ __forceinline__ float4 load4(const float4 *p) {
    #if STREAM_LOAD
        return __ldcs(p);
    #else
        return *p;
    #endif
    }

    __device__ __forceinline__ void store4(float4 *p, float4 v) {
    #if STREAM_STORE
        __stcs(p, v);
    #else
        *p = v;
    #endif
    }

    // Every thread gets the result. Each shared array is used once per block.
    template <bool IS_MAX>
    __device__ __forceinline__ float block_reduce(float v, float *part) {
    #pragma unroll
        for (int d = 16; d > 0; d >>= 1) {
            float w = __shfl_xor_sync(0xffffffffu, v, d);
            v = IS_MAX ? fmaxf(v, w) : v + w;
        }
        if ((threadIdx.x & 31) == 0) part[threadIdx.x >> 5] = v;
        __syncthreads();
        v = part[threadIdx.x & (WARPS - 1)];
    #pragma unroll
        for (int d = WARPS / 2; d > 0; d >>= 1) {
            float w = __shfl_xor_sync(0xffffffffu, v, d);
            v = IS_MAX ? fmaxf(v, w) : v + w;
        }
        return v;
    }

    __global__ void __launch_bounds__(block_size_x)
    softmax(float *__restrict__ out, const float *__restrict__ x, int rows, int cols) {
        __shared__ float part_max[WARPS];
        __shared__ float part_sum[WARPS];

        const int row = blockIdx.x;
        if (row >= rows) return;
        const int tid = threadIdx.x;
        const float *in = x + (size_t)row * cols;
        float *dst = out + (size_t)row * cols;
        float top = NEG_INF, sum = 0.0f;

        if ((cols & 3) == 0 && cols <= MAX_COLS) {
            const int n = cols >> 2;
            const float4 *in4 = reinterpret_cast<const float4 *>(in);
            float4 *dst4 = reinterpret_cast<float4 *>(dst);
            float4 v[VECS];

    #pragma unroll
            for (int i = 0; i < VECS; i++) {
                const int j = tid + i * block_size_x;
                v[i] = make_float4(NEG_INF, NEG_INF, NEG_INF, NEG_INF);
                if (j < n) v[i] = load4(in4 + j);
            }
    #pragma unroll
            for (int i = 0; i < VECS; i++)
                top = fmaxf(top, fmaxf(fmaxf(v[i].x, v[i].y), fmaxf(v[i].z, v[i].w)));
            top = block_reduce<true>(top, part_max);

    #pragma unroll
            for (int i = 0; i < VECS; i++) {
                if (tid + i * block_size_x < n) {
                    v[i].x = expf(v[i].x - top);
                    v[i].y = expf(v[i].y - top);
                    v[i].z = expf(v[i].z - top);
                    v[i].w = expf(v[i].w - top);
                    sum += (v[i].x + v[i].y) + (v[i].z + v[i].w);
                }
            }
            const float inv = 1.0f / block_reduce<false>(sum, part_sum);

    #pragma unroll
            for (int i = 0; i < VECS; i++) {
                const int j = tid + i * block_size_x;
                if (j < n)
                    store4(dst4 + j,
                           make_float4(v[i].x * inv, v[i].y * inv, v[i].z * inv, v[i].w * inv));
            }
        } else {
            for (int j = tid; j < cols; j += block_size_x) top = fmaxf(top, in[j]);
            top = block_reduce<true>(top, part_max);
            for (int j = tid; j < cols; j += block_size_x) sum += expf(in[j] - top);
            const float inv = 1.0f / block_reduce<false>(sum, part_sum);
            for (int j = tid; j < cols; j += block_size_x) dst[j] = expf(in[j] - top) * inv;
        }
    }
    ```

    ```json
    {"knobs": {"block_size_x": [128, 256, 512, 1024], "STREAM_LOAD": [0, 1], "STREAM_STORE": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 229.15578943400033
