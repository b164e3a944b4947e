version: 1
ended: 1798291462.2162845
request:
  place:
    kernel: cuda_matmul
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

      Write for a real GPU of this architecture. Nothing is timed here: a virtual one checks the code, and counts what it does with c[256 x 256], a[256 x 256], b[256 x 256], n=256.
      Those sizes are cut down. On the GPU, 256 becomes 4096.
      This is the original:

      ```cuda
      // Row-major c = a b, for square matrices.
      #ifndef block_size_x
      #define block_size_x 16
      #endif
      #ifndef block_size_y
      #define block_size_y 16
      #endif

      __global__ void matmul(float *c, const float *a, const float *b, int n) {
          int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
          if (row >= n || col >= n) return;
          float sum = 0;
          for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
          c[row * n + col] = sum;
      }
      ```

      Counted in one launch, over all threads: 95.2M instructions, 134M bytes loaded in 2.1M sectors, 262k bytes stored in 8.19k sectors. It has 40 registers a thread.

      The compiler's remarks:
      It uses 40 registers a thread and 0 bytes of static shared memory, and spills 0 bytes. It is launched with block (16, 16), grid ((problem_size_x + 15) / 16, (problem_size_y + 15) / 16).

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void matmul(float *c, const float *a, const float *b, int n)`, and give one complete source file.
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
    I rewrote it as a register-tiled FP32 GEMM with double-buffered shared tiles (A transposed and swizzled, B through cp.async), prefetched float4 fragments, an L2-friendly block order and a guarded path for ragged sizes.

    ```cuda
    // Row-major c = a b, for square matrices.
    #ifndef BM
    #define BM 128
    #endif
    #ifndef BN
    #define BN 128
    #endif
    #ifndef BK
    #define BK 16
    #endif
    #ifndef TM
    #define TM 16
    #endif
    #ifndef ORDER
    #define ORDER 0
    #endif

    #define TN 8
    #define GROUP 8
    #define NT (BM * BN / (TM * TN))

    #define block_size_x (BM * BN / (TM * 8))
    #define block_size_y 1
    #define block_size_z 1
    #define grid_div_x BN
    #define grid_div_y BM

    #if BM * BN <= 16384
    #define MIN_BLOCKS 2
    #else
    #define MIN_BLOCKS 1
    #endif

    constexpr int A_Q = BK / 4;          // float4s in a row of the A tile
    constexpr int A_STEP = NT / A_Q;     // rows of A loaded in one pass
    constexpr int A_CNT = BM / A_STEP;
    constexpr int B_Q = BN / 4;
    constexpr int B_STEP = NT / B_Q;
    constexpr int B_CNT = BK / B_STEP;
    constexpr int SW = 32 / A_Q;         // A(m, k) lies at [k][m ^ (k / 4 * SW)]
    constexpr int A_SIZE = BK * BM;
    constexpr int B_SIZE = BK * BN;

    template <bool FAST>
    __device__ __forceinline__ float4 load4(const float *__restrict__ p, int r, int col, int n) {
        if (FAST) return *reinterpret_cast<const float4 *>(p + (size_t)r * n + col);
        float4 v = make_float4(0.f, 0.f, 0.f, 0.f);
        if (r < n) {
            const float *q = p + (size_t)r * n + col;
            if (col < n) v.x = q[0];
            if (col + 1 < n) v.y = q[1];
            if (col + 2 < n) v.z = q[2];
            if (col + 3 < n) v.w = q[3];
        }
        return v;
    }

    template <bool FAST>
    __device__ __forceinline__ void fetch(float4 (&ra)[A_CNT], float *bdst,
                                          const float *__restrict__ a, const float *__restrict__ b,
                                          int arow, int acol, int brow, int bcol, int n) {
    #pragma unroll
        for (int i = 0; i < A_CNT; i++) ra[i] = load4<FAST>(a, arow + i * A_STEP, acol, n);
        if (FAST) {
            const unsigned dst = (unsigned)__cvta_generic_to_shared(bdst);
            const float *src = b + (size_t)brow * n + bcol;
    #pragma unroll
            for (int i = 0; i < B_CNT; i++) {
                asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                             :: "r"(dst + (unsigned)(i * B_STEP * BN * 4)), "l"(src + i * B_STEP * n)
                             : "memory");
            }
            asm volatile("cp.async.commit_group;" ::: "memory");
        } else {
    #pragma unroll 1
            for (int i = 0; i < B_CNT; i++)
                *reinterpret_cast<float4 *>(bdst + i * B_STEP * BN) =
                    load4<false>(b, brow + i * B_STEP, bcol, n);
        }
    }

    template <bool FAST>
    __device__ __forceinline__ void publish(const float4 (&ra)[A_CNT], float *adst) {
    #pragma unroll
        for (int i = 0; i < A_CNT; i++) {
            adst[i * A_STEP] = ra[i].x;
            adst[i * A_STEP + BM] = ra[i].y;
            adst[i * A_STEP + 2 * BM] = ra[i].z;
            adst[i * A_STEP + 3 * BM] = ra[i].w;
        }
        if (FAST) asm volatile("cp.async.wait_group 0;" ::: "memory");
        __syncthreads();
    }

    __device__ __forceinline__ void fragments(float (&fa)[TM], float (&fb)[TN], const float *as,
                                              const float *bs, int m0, int n0, int k) {
        const int s = (k / 4) * SW;
        const float *pa = as + (m0 ^ (s & 8));
    #pragma unroll
        for (int i = 0; i < TM / 4; i++) {
            const float4 v = *reinterpret_cast<const float4 *>(pa + k * BM + ((i * 16) ^ (s & 16)));
            fa[4 * i] = v.x;
            fa[4 * i + 1] = v.y;
            fa[4 * i + 2] = v.z;
            fa[4 * i + 3] = v.w;
        }
    #pragma unroll
        for (int j = 0; j < TN / 4; j++) {
            const float4 v = *reinterpret_cast<const float4 *>(bs + n0 + k * BN + j * 32);
            fb[4 * j] = v.x;
            fb[4 * j + 1] = v.y;
            fb[4 * j + 2] = v.z;
            fb[4 * j + 3] = v.w;
        }
    }

    template <bool FAST>
    __device__ __forceinline__ void gemm(float *__restrict__ c, const float *__restrict__ a,
                                         const float *__restrict__ b, int n, int row0, int col0,
                                         float *As, float *Bs) {
        const int tid = threadIdx.x, lane = tid & 31, warp = tid >> 5;
        const int m0 = (warp / (BN / 64)) * (4 * TM) + ((lane & 1) | ((lane >> 4) << 1)) * 4;
        const int n0 = (warp % (BN / 64)) * 64 + ((lane >> 1) & 7) * 4;

        const int ar = tid / A_Q, aq = tid % A_Q;
        const int br = tid / B_Q, bq = tid % B_Q;
        float *adst = As + aq * 4 * BM + (ar ^ (aq * SW));
        float *bdst = Bs + br * BN + bq * 4;

        float acc[TM][TN];
    #pragma unroll
        for (int i = 0; i < TM; i++) {
    #pragma unroll
            for (int j = 0; j < TN; j++) acc[i][j] = 0.f;
        }

        float4 ra[A_CNT];
        float fa[2][TM], fb[2][TN];

        fetch<FAST>(ra, bdst, a, b, row0 + ar, aq * 4, br, col0 + bq * 4, n);
        publish<FAST>(ra, adst);
        fragments(fa[0], fb[0], As, Bs, m0, n0, 0);

        int buf = 0;
    #pragma unroll 1
        for (int k0 = 0; k0 < n; k0 += BK) {
            const int kn = k0 + BK;
            if (!FAST || kn < n)
                fetch<FAST>(ra, bdst + (buf ^ 1) * B_SIZE, a, b, row0 + ar, kn + aq * 4, kn + br,
                            col0 + bq * 4, n);
    #pragma unroll
            for (int k = 0; k < BK; k++) {
                if (k == BK - 1) {
                    buf ^= 1;
                    publish<FAST>(ra, adst + buf * A_SIZE);
                }
                fragments(fa[(k + 1) & 1], fb[(k + 1) & 1], As + buf * A_SIZE, Bs + buf * B_SIZE,
                          m0, n0, (k + 1) % BK);
    #if ORDER == 0
    #pragma unroll
                for (int i = 0; i < TM; i++) {
    #pragma unroll
                    for (int jj = 0; jj < TN; jj++) {
                        const int j = (i & 1) ? TN - 1 - jj : jj;
                        acc[i][j] = fmaf(fa[k & 1][i], fb[k & 1][j], acc[i][j]);
                    }
                }
    #else
    #pragma unroll
                for (int j = 0; j < TN; j++) {
    #pragma unroll
                    for (int ii = 0; ii < TM; ii++) {
                        const int i = (j & 1) ? TM - 1 - ii : ii;
                        acc[i][j] = fmaf(fa[k & 1][i], fb[k & 1][j], acc[i][j]);
                    }
                }
    #endif
            }
        }

    #pragma unroll
        for (int i = 0; i < TM; i++) {
            const int r = row0 + m0 + (i / 4) * 16 + (i & 3);
    #pragma unroll
            for (int j = 0; j < TN / 4; j++) {
                const int col = col0 + n0 + j * 32;
                float *p = c + (size_t)r * n + col;
                if (FAST) {
                    *reinterpret_cast<float4 *>(p) = make_float4(
                        acc[i][4 * j], acc[i][4 * j + 1], acc[i][4 * j + 2], acc[i][4 * j + 3]);
                } else if (r < n) {
    #pragma unroll
                    for (int e = 0; e < 4; e++)
                        if (col + e < n) p[e] = acc[i][4 * j + e];
                }
            }
        }
    }

    __global__ void __launch_bounds__(NT, MIN_BLOCKS)
    matmul(float *c, const float *a, const float *b, int n) {
        __shared__ __align__(16) float As[2 * A_SIZE];
        __shared__ __align__(16) float Bs[2 * B_SIZE];

        // Walk the tiles in bands of GROUP tile rows, for reuse in L2.
        const int gx = gridDim.x, gy = gridDim.y;
        const int id = blockIdx.y * gx + blockIdx.x;
        const int first = (blockIdx.y / GROUP) * GROUP;
        const int rows = min(GROUP, gy - first);
        const int rest = id - first * gx;
        const int row0 = (first + rest % rows) * BM;
        const int col0 = (rest / rows) * BN;
        if (row0 >= n || col0 >= n) return;

        if (n % BM == 0 && n % BN == 0)
            gemm<true>(c, a, b, n, row0, col0, As, Bs);
        else
            gemm<false>(c, a, b, n, row0, col0, As, Bs);
    }
    ```

    ```json
    {"knobs": {"BM": [128, 256], "BN": [128, 256], "BK": [8, 16], "TM": [8, 16], "ORDER": [0, 1]}, "restrictions": ["BM * BN <= 2048 * TM"]}
    ```
  model: command:relay
  seconds: 299.21770998800093
