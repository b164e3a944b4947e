version: 1
ended: 1798291557.9926224
request:
  place:
    kernel: cuda_transpose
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

      Write for a real GPU of this architecture. Nothing is timed here: a virtual one checks the code, and counts what it does with out[1024 x 1024], in[1024 x 1024], rows=1024, cols=1024.
      Those sizes are cut down. On the GPU, 1024 x 1024 becomes 8192 x 8192.
      This is the original:

      ```cuda
      // Transposes a row-major matrix.
      #ifndef block_size_x
      #define block_size_x 16
      #endif
      #ifndef block_size_y
      #define block_size_y 16
      #endif

      __global__ void transpose(float *out, const float *in, int rows, int cols) {
          int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
          if (row < rows && col < cols) out[col * rows + row] = in[row * cols + col];
      }
      ```

      Counted in one launch, over all threads: 28.3M instructions, 4.19M bytes loaded in 131k sectors, 4.19M bytes stored in 524k sectors. It has 8 registers a thread.

      The compiler's remarks:
      It uses 8 registers a thread and 0 bytes of static shared memory, and spills 0 bytes. It is launched with block (16, 16), grid ((problem_size_x + 15) / 16, (problem_size_y + 15) / 16).

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void transpose(float *out, const float *in, int rows, int cols)`, and give one complete source file.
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
    I tiled the transpose through XOR-swizzled shared memory with 4x4 register transposes, so that loads and stores are all coalesced, conflict-free float4 accesses, and added a scalar tiled path for edge tiles and odd sizes.

    ```cuda
    // Transposes a row-major matrix.
    #ifndef block_size_x
    #define block_size_x 256
    #endif
    #ifndef block_size_y
    #define block_size_y 1
    #endif
    #ifndef TILE_R
    #define TILE_R 64
    #endif
    #ifndef TILE_C
    #define TILE_C 64
    #endif
    // 0: consecutive blocks walk along input rows; 1: along output rows.
    #ifndef ORDER
    #define ORDER 1
    #endif
    // 1: streaming stores.
    #ifndef STREAM
    #define STREAM 0
    #endif

    #define grid_div_x TILE_C
    #define grid_div_y TILE_R

    #define R4 (TILE_R / 4)
    #define C4 (TILE_C / 4)
    #define ITEMS (R4 * C4 / block_size_x)

    __global__ void __launch_bounds__(block_size_x)
    transpose(float *__restrict__ out, const float *__restrict__ in, int rows, int cols) {
        __shared__ float4 tile[TILE_C * R4];
        const unsigned t = threadIdx.x;
    #if ORDER
        const unsigned id = blockIdx.y * gridDim.x + blockIdx.x;
        const unsigned bx = id / gridDim.y, by = id - bx * gridDim.y;
    #else
        const unsigned bx = blockIdx.x, by = blockIdx.y;
    #endif
        const int row0 = by * TILE_R, col0 = bx * TILE_C;
        const int nr = rows - row0, nc = cols - col0;
        const float *src = in + ((size_t)row0 * cols + col0);
        float *dst = out + ((size_t)col0 * rows + row0);

        // The condition is the same for the whole block.
        if (((rows | cols) & 3) == 0 && nr >= TILE_R && nc >= TILE_C) {
            const unsigned in_pitch = (unsigned)cols >> 2, out_pitch = (unsigned)rows >> 2;
            const unsigned c4 = t % C4, r4 = t / C4;
            const float4 *p = reinterpret_cast<const float4 *>(src) + (4 * r4 * in_pitch + c4);
            float4 v[ITEMS][4];
    #pragma unroll
            for (int k = 0; k < ITEMS; k++) {
    #pragma unroll
                for (int j = 0; j < 4; j++)
                    v[k][j] = p[(4 * k * (block_size_x / C4) + j) * in_pitch];
            }
    #pragma unroll
            for (int k = 0; k < ITEMS; k++) {
                const unsigned s = 4 * c4 * R4 + ((r4 + k * (block_size_x / C4)) ^ (c4 & 7));
                tile[s]          = make_float4(v[k][0].x, v[k][1].x, v[k][2].x, v[k][3].x);
                tile[s + R4]     = make_float4(v[k][0].y, v[k][1].y, v[k][2].y, v[k][3].y);
                tile[s + 2 * R4] = make_float4(v[k][0].z, v[k][1].z, v[k][2].z, v[k][3].z);
                tile[s + 3 * R4] = make_float4(v[k][0].w, v[k][1].w, v[k][2].w, v[k][3].w);
            }
            __syncthreads();
            const unsigned x = t % R4, y = t / R4;
            float4 *q = reinterpret_cast<float4 *>(dst) + x;
    #pragma unroll
            for (int k = 0; k < 4 * ITEMS; k++) {
                const unsigned c = y + k * (block_size_x / R4);
                const float4 w = tile[c * R4 + (x ^ ((c >> 2) & 7))];
    #if STREAM
                __stcs(q + c * out_pitch, w);
    #else
                q[c * out_pitch] = w;
    #endif
            }
        } else {
            float *s = reinterpret_cast<float *>(tile);
    #pragma unroll 4
            for (int k = 0; k < 16 * ITEMS; k++) {
                const unsigned i = t + k * block_size_x;
                const int r = i / TILE_C, c = i % TILE_C;
                if (r < nr && c < nc) s[c * TILE_R + (r ^ (c & 31))] = src[(size_t)r * cols + c];
            }
            __syncthreads();
    #pragma unroll 4
            for (int k = 0; k < 16 * ITEMS; k++) {
                const unsigned i = t + k * block_size_x;
                const int c = i / TILE_R, r = i % TILE_R;
                if (r < nr && c < nc) dst[(size_t)c * rows + r] = s[c * TILE_R + (r ^ (c & 31))];
            }
        }
    }
    ```

    ```json
    {"knobs": {"TILE_R": [32, 64, 128], "TILE_C": [32, 64, 128], "block_size_x": [128, 256], "ORDER": [0, 1], "STREAM": [0, 1]}, "restrictions": ["TILE_R * TILE_C >= 16 * block_size_x", "TILE_R * TILE_C <= 32 * block_size_x"]}
    ```
  model: command:relay
  seconds: 309.1794225100002
