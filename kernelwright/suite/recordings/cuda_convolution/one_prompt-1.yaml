version: 1
ended: 1798291453.0721157
request:
  place:
    kernel: cuda_convolution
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

      Write for a real GPU of this architecture. Nothing is timed here: a virtual one checks the code, and counts what it does with out[512 x 512], image[518 x 518], rows=512, cols=512.
      Those sizes are cut down. On the GPU, 512 x 512 becomes 4096 x 4096.
      This is the original:

      ```cuda
      // A 7 by 7 filter. The image has a border of three pixels, so it is larger than the output.
      #ifndef block_size_x
      #define block_size_x 16
      #endif
      #ifndef block_size_y
      #define block_size_y 16
      #endif
      #define TAPS 7

      __constant__ float weights[TAPS * TAPS];

      __global__ void convolution(float *out, const float *image, int rows, int cols) {
          int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
          if (row >= rows || col >= cols) return;
          float sum = 0;
          for (int i = 0; i < TAPS; i++)
              for (int j = 0; j < TAPS; j++) sum += image[(row + i) * (cols + TAPS - 1) + col + j] * weights[i * TAPS + j];
          out[row * cols + col] = sum;
      }
      ```

      Counted in one launch, over all threads: 47.4M instructions, 51.4M bytes loaded in 2.29M sectors, 1.05M bytes stored in 32.8k sectors. It has 39 registers a thread.

      The compiler's remarks:
      It uses 39 registers a thread and 0 bytes of static shared memory, and spills 0 bytes. It is launched with block (16, 16), grid ((problem_size_x + 15) / 16, (problem_size_y + 15) / 16).

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void convolution(float *out, const float *image, int rows, int cols), with __constant__ float weights[49]`, and give one complete source file.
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
    Each thread now computes a 4 x RPT patch in registers with vector loads and stores, fed either from a shared tile filled by cp.async or straight from global memory, which should leave the kernel limited by DRAM bandwidth (I have not compiled or run it).

    ```cuda
    // A 7 by 7 filter. The image has a border of three pixels, so it is larger than the output.
    #ifndef block_size_x
    #define block_size_x 32
    #endif
    #ifndef block_size_y
    #define block_size_y 8
    #endif
    #ifndef RPT
    #define RPT 4        // output rows per thread
    #endif
    #ifndef USE_SMEM
    #define USE_SMEM 1   // 1: shared tile filled by cp.async, 0: direct loads
    #endif
    #ifndef STREAM
    #define STREAM 1     // evict-first stores
    #endif

    #define grid_div_x (block_size_x * 4)
    #define grid_div_y (block_size_y * RPT)

    #define TAPS 7
    #define TILE_W (block_size_x * 4)
    #define TILE_H (block_size_y * RPT)
    #define SH_W (TILE_W + 8)
    #define SH_H (TILE_H + 6)

    __constant__ float weights[TAPS * TAPS];

    __device__ __forceinline__ void copy8(float *dst, const float *src) {
        unsigned d = (unsigned)__cvta_generic_to_shared(dst);
        asm volatile("cp.async.ca.shared.global [%0], [%1], 8;"
                     :: "r"(d), "l"(__cvta_generic_to_global(src)) : "memory");
    }

    __device__ __forceinline__ void store4(float *p, const float (&a)[4]) {
        const float4 v = make_float4(a[0], a[1], a[2], a[3]);
    #if STREAM
        __stcs(reinterpret_cast<float4 *>(p), v);
    #else
        *reinterpret_cast<float4 *>(p) = v;
    #endif
    }

    // Add input row r of the patch to every output row that it touches.
    __device__ __forceinline__ void add_row(float (&acc)[RPT][4], const float (&v)[10], int r) {
    #pragma unroll
        for (int o = 0; o < RPT; o++) {
            const int i = r - o;
            if (i >= 0 && i < TAPS) {
    #pragma unroll
                for (int j = 0; j < TAPS; j++) {
    #pragma unroll
                    for (int c = 0; c < 4; c++)
                        acc[o][c] = fmaf(v[c + j], weights[i * TAPS + j], acc[o][c]);
                }
            }
        }
    }

    __global__ void __launch_bounds__(block_size_x * block_size_y)
    convolution(float *__restrict__ out, const float *__restrict__ image, int rows, int cols) {
        const int tx = threadIdx.x, ty = threadIdx.y;
        const int x0 = blockIdx.x * TILE_W, y0 = blockIdx.y * TILE_H;
        const int x = x0 + tx * 4, y = y0 + ty * RPT;
        const int pitch = cols + TAPS - 1;

        float acc[RPT][4];
    #pragma unroll
        for (int o = 0; o < RPT; o++) {
    #pragma unroll
            for (int c = 0; c < 4; c++) acc[o][c] = 0.0f;
        }

    #if USE_SMEM
        __shared__ __align__(16) float tile[SH_H * SH_W];

        if ((cols & 1) == 0 && x0 + TILE_W <= cols && y0 + TILE_H <= rows) {
            const float *src = image + ((y0 + ty) * pitch + x0 + 2 * tx);
            float *dst = tile + (ty * SH_W + 2 * tx);
    #pragma unroll
            for (int r = 0; r < SH_H; r += block_size_y) {
                if (r + block_size_y <= SH_H || r + ty < SH_H) {
                    const float *s = src + r * pitch;
                    float *d = dst + r * SH_W;
                    copy8(d, s);
                    copy8(d + TILE_W / 2, s + TILE_W / 2);
                    if (tx < 3) copy8(d + TILE_W, s + TILE_W);
                }
            }
            asm volatile("cp.async.commit_group;" ::: "memory");
            asm volatile("cp.async.wait_group 0;" ::: "memory");
        } else {
    #pragma unroll 4
            for (int k = ty * block_size_x + tx; k < SH_H * SH_W; k += block_size_x * block_size_y) {
                const int gy = y0 + k / SH_W, gx = x0 + k % SH_W;
                float v = 0.0f;
                if (gy < rows + TAPS - 1 && gx < pitch) v = image[gy * pitch + gx];
                tile[k] = v;
            }
        }
        __syncthreads();
        if (x >= cols || y >= rows) return;

        const float *base = tile + (ty * RPT * SH_W + tx * 4);
    #pragma unroll
        for (int r = 0; r < RPT + TAPS - 1; r++) {
            const float4 a = *reinterpret_cast<const float4 *>(base + r * SH_W);
            const float4 b = *reinterpret_cast<const float4 *>(base + r * SH_W + 4);
            const float2 c = *reinterpret_cast<const float2 *>(base + r * SH_W + 8);
            const float v[10] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, c.x, c.y};
            add_row(acc, v, r);
        }

        float *q = out + (y * cols + x);
        if ((cols & 3) == 0 && y + RPT <= rows) {
    #pragma unroll
            for (int o = 0; o < RPT; o++) store4(q + o * cols, acc[o]);
        } else {
    #pragma unroll
            for (int o = 0; o < RPT; o++) {
    #pragma unroll
                for (int c = 0; c < 4; c++)
                    if (y + o < rows && x + c < cols) q[o * cols + c] = acc[o][c];
            }
        }
    #else
        if (x >= cols || y >= rows) return;
        const float *base = image + (y * pitch + x);
        float *q = out + (y * cols + x);

        if ((cols & 3) == 0 && y + RPT <= rows) {
    #pragma unroll
            for (int r = 0; r < RPT + TAPS - 1; r++) {
                const float2 *p = reinterpret_cast<const float2 *>(base + r * pitch);
                float v[10];
    #pragma unroll
                for (int k = 0; k < 5; k++) {
                    const float2 t = p[k];
                    v[2 * k] = t.x;
                    v[2 * k + 1] = t.y;
                }
                add_row(acc, v, r);
            }
    #pragma unroll
            for (int o = 0; o < RPT; o++) store4(q + o * cols, acc[o]);
        } else {
    #pragma unroll 1
            for (int k = 0; k < RPT * 4; k++) {
                const int o = k >> 2, c = k & 3;
                if (y + o < rows && x + c < cols) {
                    float sum = 0.0f;
    #pragma unroll 1
                    for (int i = 0; i < TAPS; i++) {
    #pragma unroll
                        for (int j = 0; j < TAPS; j++)
                            sum = fmaf(base[(o + i) * pitch + c + j], weights[i * TAPS + j], sum);
                    }
                    q[o * cols + c] = sum;
                }
            }
        }
    #endif
    }
    ```

    ```json
    {"knobs": {"block_size_x": [32, 64], "block_size_y": [4, 8], "RPT": [2, 4, 8], "USE_SMEM": [0, 1], "STREAM": [0, 1]}, "restrictions": ["block_size_x * block_size_y * RPT <= 2048"]}
    ```
  model: command:relay
  seconds: 241.12325775099998
