version: 1
ended: 1798291376.3628995
request:
  place:
    kernel: cuda_histogram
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

      Write for a real GPU of this architecture. Nothing is timed here: a virtual one checks the code, and counts what it does with bins[256], data[4194304], n=4194304.
      Those sizes are cut down. On the GPU, 4194304 becomes 67108864.
      This is the original:

      ```cuda
      // Adds each byte's count to its bin.
      #ifndef block_size_x
      #define block_size_x 256
      #endif

      __global__ void histogram(unsigned *bins, const unsigned char *data, int n) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) atomicAdd(&bins[data[i]], 1u);
      }
      ```

      Counted in one launch, over all threads: 75.5M instructions, 21M bytes loaded in 2.81M sectors, 16.8M bytes stored in 2.68M sectors. It has 10 registers a thread.

      The compiler's remarks:
      It uses 10 registers a thread and 0 bytes of static shared memory, and spills 0 bytes. It is launched with block (256), grid ((problem_size_x + 255) / 256).

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void histogram(unsigned *bins, const unsigned char *data, int n)`, and give one complete source file.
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
    Each block now streams a large chunk with prefetched 16-byte loads into a bank-conflict-free shared histogram (one copy per lane), then adds its totals with at most one global atomic per bin.

    ```cuda
    // Adds each byte's count to its bin.
    #ifndef block_size_x
    #define block_size_x 512
    #endif
    // 16-byte vectors per thread.
    #ifndef ITEMS
    #define ITEMS 16
    #endif
    // Vectors per thread loaded ahead.
    #ifndef UNROLL
    #define UNROLL 4
    #endif
    // Use evict-first loads.
    #ifndef STREAM
    #define STREAM 0
    #endif
    #define grid_div_x (block_size_x * ITEMS * 16)

    __device__ __forceinline__ uint4 load16(const uint4 *p) {
    #if STREAM
        return __ldcs(p);
    #else
        return __ldg(p);
    #endif
    }

    // The counter of (bin, lane) is at byte offset bin * 128 + lane * 4.
    __device__ __forceinline__ void count4(char *h, unsigned lane4, unsigned w) {
        atomicAdd((unsigned *)(h + (((w << 7) & 0x7f80u) | lane4)), 1u);
        atomicAdd((unsigned *)(h + (((w >> 1) & 0x7f80u) | lane4)), 1u);
        atomicAdd((unsigned *)(h + (((w >> 9) & 0x7f80u) | lane4)), 1u);
        atomicAdd((unsigned *)(h + (((w >> 17) & 0x7f80u) | lane4)), 1u);
    }

    __device__ __forceinline__ void count16(char *h, unsigned lane4, uint4 v) {
        count4(h, lane4, v.x);
        count4(h, lane4, v.y);
        count4(h, lane4, v.z);
        count4(h, lane4, v.w);
    }

    __global__ void __launch_bounds__(block_size_x)
    histogram(unsigned *bins, const unsigned char *data, int n) {
        __shared__ uint4 hist[2048];
        char *h = (char *)hist;

        const unsigned t = threadIdx.x;
        const unsigned lane4 = (t & 31u) * 4u;
        const unsigned chunk = block_size_x * ITEMS * 16;
        const unsigned start = blockIdx.x * chunk;
        if (n <= 0 || start >= (unsigned)n) return;
        const unsigned left = (unsigned)n - start;
        const bool full = left >= chunk;
        const uint4 *p = (const uint4 *)(data + start);

        // Start the first loads before clearing the histogram.
        uint4 v[UNROLL];
    #pragma unroll
        for (int u = 0; u < UNROLL; u++)
            v[u] = full ? load16(p + t + u * block_size_x) : make_uint4(0, 0, 0, 0);

    #pragma unroll
        for (int i = 0; i < 2048 / block_size_x; i++)
            hist[t + i * block_size_x] = make_uint4(0, 0, 0, 0);
        __syncthreads();

        if (full) {
            const uint4 *q = p + t;
    #pragma unroll 1
            for (int i = UNROLL; i < ITEMS; i += UNROLL) {
                q += UNROLL * block_size_x;
                uint4 next[UNROLL];
    #pragma unroll
                for (int u = 0; u < UNROLL; u++) next[u] = load16(q + u * block_size_x);
    #pragma unroll
                for (int u = 0; u < UNROLL; u++) count16(h, lane4, v[u]);
    #pragma unroll
                for (int u = 0; u < UNROLL; u++) v[u] = next[u];
            }
    #pragma unroll
            for (int u = 0; u < UNROLL; u++) count16(h, lane4, v[u]);
        } else {
            const unsigned vecs = left >> 4;
            for (unsigned i = t; i < vecs; i += block_size_x)
                count16(h, lane4, load16(p + i));
            if (t < (left & 15u)) {
                const unsigned b = data[start + vecs * 16u + t];
                atomicAdd((unsigned *)(h + ((b << 7) | lane4)), 1u);
            }
        }
        __syncthreads();

        // Sum each bin's 32 copies, rotated to avoid bank conflicts.
        for (unsigned b = t; b < 256u; b += block_size_x) {
            unsigned sum = 0;
    #pragma unroll
            for (unsigned j = 0; j < 8; j++) {
                const uint4 c = hist[b * 8u + ((b + j) & 7u)];
                sum += c.x + c.y + c.z + c.w;
            }
            if (sum) atomicAdd(&bins[b], sum);
        }
    }
    ```

    ```json
    {"knobs": {"block_size_x": [256, 512, 1024], "ITEMS": [4, 8, 16, 32], "UNROLL": [2, 4], "STREAM": [0, 1]}, "restrictions": ["ITEMS % UNROLL == 0"]}
    ```
  model: command:relay
  seconds: 132.1956930610013
