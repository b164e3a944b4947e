version: 1
ended: 1798291393.8339002
request:
  place:
    kernel: cuda_layer_norm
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

      Write for a real GPU of this architecture. Nothing is timed here: a virtual one checks the code, and counts what it does with out[1024 x 1024], x[1024 x 1024], gain[1024], bias[1024], rows=1024, cols=1024.
      Those sizes are cut down. On the GPU, 1024 x 1024 becomes 16384 x 4096.
      This is the original:

      ```cuda
      // Normalises each row to mean 0 and variance 1, and then scales and shifts each column.
      #include <cuda_bf16.h>
      #ifndef block_size_x
      #define block_size_x 64
      #endif

      __global__ void layer_norm(__nv_bfloat16 *out, const __nv_bfloat16 *x, const float *gain, const float *bias, int rows,
                                 int cols) {
          int row = blockIdx.x * blockDim.x + threadIdx.x;
          if (row >= rows) return;
          const __nv_bfloat16 *in = x + (size_t)row * cols;
          float sum = 0, squares = 0;
          for (int j = 0; j < cols; j++) sum += float(in[j]);
          float mean = sum / cols;
          for (int j = 0; j < cols; j++) squares += (float(in[j]) - mean) * (float(in[j]) - mean);
          float scale = rsqrtf(squares / cols + 1e-5f);
          for (int j = 0; j < cols; j++)
              out[(size_t)row * cols + j] = __float2bfloat16((float(in[j]) - mean) * scale * gain[j] + bias[j]);
      }
      ```

      Counted in one launch, over all threads: 23.7M instructions, 14.7M bytes loaded in 3.21M sectors, 2.1M bytes stored in 1.05M sectors. It has 30 registers a thread.

      The compiler's remarks:
      It uses 30 registers a thread and 0 bytes of static shared memory, and spills 0 bytes. It is launched with block (64), grid ((problem_size_x + 63) / 64).

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void layer_norm(__nv_bfloat16 *out, const __nv_bfloat16 *x, const float *gain, const float *bias, int rows, int cols)`, and give one complete source file.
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
    Each block now keeps a few whole rows in registers, so x is read once with coalesced 16-byte loads, mean and variance come from two shuffle reductions, and gain/bias loads are shared between the rows (with a general fallback for other widths).

    ```cuda
    // Normalises each row to mean 0 and variance 1, and then scales and shifts each column.
    #include <cuda_bf16.h>

    #ifndef block_size_x
    #define block_size_x 256
    #endif
    #ifndef ROWS
    #define ROWS 2
    #endif
    #ifndef STREAM_LOAD
    #define STREAM_LOAD 1
    #endif
    #ifndef STREAM_STORE
    #define STREAM_STORE 1
    #endif
    #define grid_div_x ROWS

    #define NWARPS (block_size_x / 32)
    #define VPT (512 / block_size_x)  // 8-element vectors per thread and row

    // Sums N values over the block; every thread gets the totals.
    template <int N>
    __device__ __forceinline__ void block_sum(float (&v)[N], float *buf) {
        const int lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
    #pragma unroll
        for (int o = 16; o > 0; o >>= 1) {
    #pragma unroll
            for (int r = 0; r < N; r++) v[r] += __shfl_xor_sync(0xffffffffu, v[r], o);
        }
        if (lane == 0) {
    #pragma unroll
            for (int r = 0; r < N; r++) buf[r * NWARPS + warp] = v[r];
        }
        __syncthreads();
    #pragma unroll
        for (int r = 0; r < N; r++) v[r] = buf[r * NWARPS + (lane & (NWARPS - 1))];
    #pragma unroll
        for (int o = NWARPS / 2; o > 0; o >>= 1) {
    #pragma unroll
            for (int r = 0; r < N; r++) v[r] += __shfl_xor_sync(0xffffffffu, v[r], o);
        }
    }

    __device__ __forceinline__ void unpack8(const uint4 u, float (&f)[8]) {
        f[0] = __uint_as_float(u.x << 16);
        f[1] = __uint_as_float(u.x & 0xffff0000u);
        f[2] = __uint_as_float(u.y << 16);
        f[3] = __uint_as_float(u.y & 0xffff0000u);
        f[4] = __uint_as_float(u.z << 16);
        f[5] = __uint_as_float(u.z & 0xffff0000u);
        f[6] = __uint_as_float(u.w << 16);
        f[7] = __uint_as_float(u.w & 0xffff0000u);
    }

    __device__ __forceinline__ unsigned pack2(float lo, float hi) {
        __nv_bfloat162 h = __floats2bfloat162_rn(lo, hi);
        return *reinterpret_cast<unsigned *>(&h);
    }

    __global__ void __launch_bounds__(block_size_x)
    layer_norm(__nv_bfloat16 *out, const __nv_bfloat16 *x, const float *gain, const float *bias, int rows, int cols) {
        __shared__ float red_sum[ROWS * NWARPS];
        __shared__ float red_sq[ROWS * NWARPS];
        const int tid = threadIdx.x;
        const int row0 = blockIdx.x * ROWS;
        if (row0 >= rows) return;
        const float n = (float)cols;

        if ((cols & 7) == 0 && cols <= 4096) {
            const int nv = cols >> 3;
            uint4 raw[ROWS][VPT];
    #pragma unroll
            for (int r = 0; r < ROWS; r++) {
                const uint4 *in = reinterpret_cast<const uint4 *>(x) + (size_t)min(row0 + r, rows - 1) * nv;
    #pragma unroll
                for (int k = 0; k < VPT; k++) {
                    const int j = tid + k * block_size_x;
                    raw[r][k] = make_uint4(0u, 0u, 0u, 0u);
                    if (j < nv) {
    #if STREAM_LOAD
                        raw[r][k] = __ldcs(in + j);
    #else
                        raw[r][k] = __ldg(in + j);
    #endif
                    }
                }
            }

            float f[ROWS][VPT][8], mean[ROWS], scale[ROWS];
    #pragma unroll
            for (int r = 0; r < ROWS; r++) {
                mean[r] = 0.f;
                scale[r] = 0.f;
    #pragma unroll
                for (int k = 0; k < VPT; k++) {
                    unpack8(raw[r][k], f[r][k]);
                    mean[r] += ((f[r][k][0] + f[r][k][1]) + (f[r][k][2] + f[r][k][3])) +
                               ((f[r][k][4] + f[r][k][5]) + (f[r][k][6] + f[r][k][7]));
                }
            }
            block_sum<ROWS>(mean, red_sum);
    #pragma unroll
            for (int r = 0; r < ROWS; r++) mean[r] = mean[r] / n;

    #pragma unroll
            for (int k = 0; k < VPT; k++) {
                if (tid + k * block_size_x < nv) {
    #pragma unroll
                    for (int r = 0; r < ROWS; r++) {
    #pragma unroll
                        for (int e = 0; e < 8; e++) {
                            f[r][k][e] -= mean[r];
                            scale[r] = fmaf(f[r][k][e], f[r][k][e], scale[r]);
                        }
                    }
                }
            }
            block_sum<ROWS>(scale, red_sq);
    #pragma unroll
            for (int r = 0; r < ROWS; r++) scale[r] = rsqrtf(scale[r] / n + 1e-5f);

    #pragma unroll
            for (int k = 0; k < VPT; k++) {
                const int j = tid + k * block_size_x;
                if (j < nv) {
                    const float4 g0 = __ldg(reinterpret_cast<const float4 *>(gain) + 2 * j);
                    const float4 g1 = __ldg(reinterpret_cast<const float4 *>(gain) + 2 * j + 1);
                    const float4 b0 = __ldg(reinterpret_cast<const float4 *>(bias) + 2 * j);
                    const float4 b1 = __ldg(reinterpret_cast<const float4 *>(bias) + 2 * j + 1);
    #pragma unroll
                    for (int r = 0; r < ROWS; r++) {
                        if (row0 + r < rows) {
                            const float s = scale[r];
                            uint4 o;
                            o.x = pack2(fmaf(f[r][k][0] * s, g0.x, b0.x), fmaf(f[r][k][1] * s, g0.y, b0.y));
                            o.y = pack2(fmaf(f[r][k][2] * s, g0.z, b0.z), fmaf(f[r][k][3] * s, g0.w, b0.w));
                            o.z = pack2(fmaf(f[r][k][4] * s, g1.x, b1.x), fmaf(f[r][k][5] * s, g1.y, b1.y));
                            o.w = pack2(fmaf(f[r][k][6] * s, g1.z, b1.z), fmaf(f[r][k][7] * s, g1.w, b1.w));
                            uint4 *dst = reinterpret_cast<uint4 *>(out) + (size_t)(row0 + r) * nv + j;
    #if STREAM_STORE
                            __stcs(dst, o);
    #else
                            *dst = o;
    #endif
                        }
                    }
                }
            }
            return;
        }

        // Any other width.
    #pragma unroll 1
        for (int r = 0; r < ROWS && row0 + r < rows; r++) {
            const __nv_bfloat16 *in = x + (size_t)(row0 + r) * cols;
            __nv_bfloat16 *dst = out + (size_t)(row0 + r) * cols;
            float acc[1] = {0.f};
    #pragma unroll 4
            for (int j = tid; j < cols; j += block_size_x) acc[0] += __bfloat162float(in[j]);
            block_sum<1>(acc, red_sum);
            const float m = acc[0] / n;
            acc[0] = 0.f;
    #pragma unroll 4
            for (int j = tid; j < cols; j += block_size_x) {
                const float d = __bfloat162float(in[j]) - m;
                acc[0] = fmaf(d, d, acc[0]);
            }
            block_sum<1>(acc, red_sq);
            const float s = rsqrtf(acc[0] / n + 1e-5f);
    #pragma unroll 2
            for (int j = tid; j < cols; j += block_size_x)
                dst[j] = __float2bfloat16(fmaf((__bfloat162float(in[j]) - m) * s, gain[j], bias[j]));
        }
    }
    ```

    ```json
    {"knobs": {"block_size_x": [128, 256, 512], "ROWS": [1, 2, 4], "STREAM_LOAD": [0, 1], "STREAM_STORE": [0, 1]}, "restrictions": ["ROWS * 64 <= block_size_x"]}
    ```
  model: command:relay
  seconds: 144.09604674000002
