version: 1
ended: 1798291422.2362278
request:
  place:
    kernel: cuda_half_matmul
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

      Write for a real GPU of this architecture. Nothing is timed here: a virtual one checks the code, and counts what it does with c[128 x 128], a[128 x 128], b[128 x 128], m=128, n=128, k=128.
      Those sizes are cut down. On the GPU, 128 x 128 x 128 becomes 4096 x 4096 x 4096.
      This is the original:

      ```cuda
      // Row-major c = a b, from halves, summed in single precision. Each size is a multiple of 16.
      #include <cuda_fp16.h>
      #ifndef block_size_x
      #define block_size_x 16
      #endif
      #ifndef block_size_y
      #define block_size_y 16
      #endif

      __global__ void half_matmul(float *c, const half *a, const half *b, int m, int n, int k) {
          int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
          if (row >= m || col >= n) return;
          float sum = 0;
          for (int i = 0; i < k; i++) sum += __half2float(a[row * k + i]) * __half2float(b[i * n + col]);
          c[row * n + col] = sum;
      }
      ```

      Counted in one launch, over all threads: 17M instructions, 8.39M bytes loaded in 197k sectors, 65.5k bytes stored in 2.05k sectors. It has 27 registers a thread.

      The compiler's remarks:
      It uses 27 registers a thread and 0 bytes of static shared memory, and spills 0 bytes. It is launched with block (16, 16), grid ((problem_size_x + 15) / 16, (problem_size_y + 15) / 16).

      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void half_matmul(float *c, const half *a, const half *b, int m, int n, int k)`, and give one complete source file.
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
    I replaced the scalar loop with a tiled tensor-core kernel (mma.sync m16n8k16 with float accumulators, a multi-stage cp.async pipeline into swizzled shared memory, double-buffered ldmatrix fragments, an L2-friendly block order and a guarded path for odd sizes), which I have not compiled or run.

    ```cuda
    // Row-major c = a b, from halves, summed in single precision.
    #include <cuda_fp16.h>

    #ifndef BM
    #define BM 128
    #endif
    #ifndef BN
    #define BN 128
    #endif
    #ifndef BK
    #define BK 32
    #endif
    #ifndef STAGES
    #define STAGES 3
    #endif
    #ifndef THREADS
    #define THREADS 128
    #endif
    #ifndef GROUP
    #define GROUP 8
    #endif

    #define block_size_x THREADS
    #define block_size_y 1
    #define block_size_z 1
    #define grid_div_x BN
    #define grid_div_y BM
    #define shared_memory_bytes (STAGES * (BM + BN) * BK * 2)

    constexpr int WM = 64;
    constexpr int WARPS_M = BM / WM;
    constexpr int WARPS_N = THREADS / 32 / WARPS_M;
    constexpr int WN = BN / WARPS_N;
    constexpr int MI = WM / 16;
    constexpr int NI = WN / 8;
    constexpr int KS = BK / 16;
    constexpr int CA = BK / 8;        // 16-byte chunks in a row of the A tile
    constexpr int CB = BN / 8;        // 16-byte chunks in a row of the B tile
    constexpr int RA = THREADS / CA;  // rows copied in one pass
    constexpr int RB = THREADS / CB;
    constexpr int PA = BM / RA;       // passes
    constexpr int PB = BK / RB;
    constexpr int A_BYTES = BM * BK * 2;
    constexpr int STAGE_BYTES = (BM + BN) * BK * 2;
    static_assert(RA % 8 == 0 && RB % 8 == 0 && PA >= 1 && PB >= 1 && NI % 2 == 0, "bad tile shape");

    __device__ __forceinline__ unsigned off_a(int row, int chunk) {
        const int s = (BK == 32) ? ((row >> 1) & 3) : (row & 7);
        return row * (BK * 2) + ((chunk ^ s) << 4);
    }

    __device__ __forceinline__ unsigned off_b(int row, int chunk) {
        return A_BYTES + row * (BN * 2) + ((chunk ^ (row & 7)) << 4);
    }

    __device__ __forceinline__ void copy16(unsigned dst, const half *src) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(dst), "l"(src) : "memory");
    }

    __device__ __forceinline__ void copy_commit() {
        asm volatile("cp.async.commit_group;" ::: "memory");
    }

    template <int N>
    __device__ __forceinline__ void copy_wait() {
        asm volatile("cp.async.wait_group %0;" ::"n"(N) : "memory");
    }

    __device__ __forceinline__ void load_frags(unsigned (&fa)[MI][4], unsigned (&fb)[NI / 2][4], unsigned base,
                                               unsigned la, unsigned lb, int kk) {
    #pragma unroll
        for (int i = 0; i < MI; i++) {
            const unsigned p = base + (la ^ (kk * 32)) + i * 16 * BK * 2;
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(fa[i][0]), "=r"(fa[i][1]), "=r"(fa[i][2]), "=r"(fa[i][3])
                         : "r"(p)
                         : "memory");
        }
    #pragma unroll
        for (int j = 0; j < NI / 2; j++) {
            const unsigned p = base + (lb ^ (j * 32)) + kk * 16 * BN * 2;
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(fb[j][0]), "=r"(fb[j][1]), "=r"(fb[j][2]), "=r"(fb[j][3])
                         : "r"(p)
                         : "memory");
        }
    }

    __device__ __forceinline__ void multiply(float (&acc)[MI][NI][4], const unsigned (&fa)[MI][4],
                                             const unsigned (&fb)[NI / 2][4]) {
    #pragma unroll
        for (int i = 0; i < MI; i++) {
    #pragma unroll
            for (int jj = 0; jj < NI; jj++) {
                const int j = (i & 1) ? NI - 1 - jj : jj;
                asm volatile(
                    "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                    "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                    : "+f"(acc[i][j][0]), "+f"(acc[i][j][1]), "+f"(acc[i][j][2]), "+f"(acc[i][j][3])
                    : "r"(fa[i][0]), "r"(fa[i][1]), "r"(fa[i][2]), "r"(fa[i][3]),
                      "r"(fb[j / 2][(j & 1) * 2]), "r"(fb[j / 2][(j & 1) * 2 + 1]));
            }
        }
    }

    // Eight halves of a matrix, with zeros outside it.
    __device__ __forceinline__ uint4 guarded8(const half *p, int row, int col, int rows, int cols) {
        if (row >= rows || col >= cols) return make_uint4(0, 0, 0, 0);
        const half *q = p + (size_t)row * cols + col;
        if ((cols & 7) == 0) return *reinterpret_cast<const uint4 *>(q);
        unsigned v[4] = {0, 0, 0, 0};
    #pragma unroll
        for (int e = 0; e < 8; e++)
            if (col + e < cols) v[e / 2] |= (unsigned)__half_as_ushort(q[e]) << ((e & 1) * 16);
        return make_uint4(v[0], v[1], v[2], v[3]);
    }

    __global__ void __launch_bounds__(THREADS)
    half_matmul(float *c, const half *a, const half *b, int m, int n, int k) {
        extern __shared__ __align__(128) unsigned char smem[];
        const unsigned sbase = (unsigned)__cvta_generic_to_shared(smem);
        const int tid = threadIdx.x, lane = tid & 31, warp = tid >> 5;

        // Walk the tiles in bands of GROUP tile rows.
        const int gx = gridDim.x, gy = gridDim.y;
        const int id = blockIdx.y * gx + blockIdx.x;
        const int band = id / (GROUP * gx), rest = id - band * GROUP * gx;
        const int height = min(GROUP, gy - band * GROUP);
        const int m0 = (band * GROUP + rest % height) * BM;
        const int n0 = (rest / height) * BN;
        if (m0 >= m || n0 >= n) return;

        const int wm = (warp / WARPS_N) * WM, wn = (warp % WARPS_N) * WN;
        const unsigned la = off_a(wm + (lane & 15), lane >> 4);
        const unsigned lb = off_b(lane & 15, wn / 8 + (lane >> 4));
        const int ar = tid / CA, ac = tid % CA, br = tid / CB, bc = tid % CB;
        const unsigned sa = off_a(ar, ac), sb = off_b(br, bc);

        float acc[MI][NI][4];
    #pragma unroll
        for (int i = 0; i < MI; i++) {
    #pragma unroll
            for (int j = 0; j < NI; j++) {
    #pragma unroll
                for (int e = 0; e < 4; e++) acc[i][j][e] = 0.0f;
            }
        }
        unsigned fa[2][MI][4], fb[2][NI / 2][4];

        const bool full = m0 + BM <= m && n0 + BN <= n && (n & 7) == 0;

        if (full && k >= BK && k % BK == 0) {
            const int tiles = k / BK;
            const half *ga = a + (size_t)(m0 + ar) * k + ac * 8;
            const half *gb = b + (size_t)br * n + n0 + bc * 8;
            const size_t step_a = (size_t)RA * k, step_b = (size_t)RB * n;

    #pragma unroll
            for (int s = 0; s < STAGES - 1; s++) {
                if (s < tiles) {
    #pragma unroll
                    for (int i = 0; i < PA; i++)
                        copy16(sbase + s * STAGE_BYTES + sa + i * RA * BK * 2, ga + i * step_a);
    #pragma unroll
                    for (int i = 0; i < PB; i++)
                        copy16(sbase + s * STAGE_BYTES + sb + i * RB * BN * 2, gb + i * step_b);
                }
                ga += BK;
                gb += (size_t)BK * n;
                copy_commit();
            }
            copy_wait<STAGES - 2>();
            __syncthreads();

            unsigned rd = sbase, wr = sbase + (STAGES - 1) * STAGE_BYTES;
            load_frags(fa[0], fb[0], rd, la, lb, 0);

    #pragma unroll 1
            for (int t = 0; t < tiles; t++) {
                const bool more = t + STAGES - 1 < tiles;
    #pragma unroll
                for (int kk = 0; kk < KS; kk++) {
                    if (kk == KS - 1) {
                        copy_wait<STAGES - 2>();
                        __syncthreads();
                        wr = rd;
                        if (t + 1 < tiles)
                            rd = (rd == sbase + (STAGES - 1) * STAGE_BYTES) ? sbase : rd + STAGE_BYTES;
                    }
                    load_frags(fa[(kk + 1) & 1], fb[(kk + 1) & 1], rd, la, lb, (kk + 1) % KS);
                    if (kk == 0) {
                        if (more) {
    #pragma unroll
                            for (int i = 0; i < PA; i++) copy16(wr + sa + i * RA * BK * 2, ga + i * step_a);
    #pragma unroll
                            for (int i = 0; i < PB; i++) copy16(wr + sb + i * RB * BN * 2, gb + i * step_b);
                        }
                        ga += BK;
                        gb += (size_t)BK * n;
                        copy_commit();
                    }
                    multiply(acc, fa[kk & 1], fb[kk & 1]);
                }
            }
            copy_wait<0>();
        } else {
    #pragma unroll 1
            for (int k0 = 0; k0 < k; k0 += BK) {
    #pragma unroll 1
                for (int i = 0; i < PA; i++)
                    *reinterpret_cast<uint4 *>(smem + sa + i * RA * BK * 2) =
                        guarded8(a, m0 + ar + i * RA, k0 + ac * 8, m, k);
    #pragma unroll 1
                for (int i = 0; i < PB; i++)
                    *reinterpret_cast<uint4 *>(smem + sb + i * RB * BN * 2) =
                        guarded8(b, k0 + br + i * RB, n0 + bc * 8, k, n);
                __syncthreads();
    #pragma unroll 1
                for (int kk = 0; kk < KS; kk++) {
                    load_frags(fa[0], fb[0], sbase, la, lb, kk);
                    multiply(acc, fa[0], fb[0]);
                }
                __syncthreads();
            }
        }

        const int row0 = m0 + wm + (lane >> 2), col0 = n0 + wn + (lane & 3) * 2;
        if (full) {
    #pragma unroll
            for (int i = 0; i < MI; i++) {
    #pragma unroll
                for (int h = 0; h < 2; h++) {
                    float *p = c + (size_t)(row0 + i * 16 + h * 8) * n + col0;
    #pragma unroll
                    for (int j = 0; j < NI; j++)
                        *reinterpret_cast<float2 *>(p + j * 8) = make_float2(acc[i][j][2 * h], acc[i][j][2 * h + 1]);
                }
            }
        } else {
    #pragma unroll
            for (int i = 0; i < MI; i++) {
    #pragma unroll
                for (int h = 0; h < 2; h++) {
                    const int row = row0 + i * 16 + h * 8;
                    if (row < m) {
                        float *p = c + (size_t)row * n;
    #pragma unroll
                        for (int j = 0; j < NI; j++) {
                            const int col = col0 + j * 8;
                            if (col < n) p[col] = acc[i][j][2 * h];
                            if (col + 1 < n) p[col + 1] = acc[i][j][2 * h + 1];
                        }
                    }
                }
            }
        }
    }
    ```

    ```json
    {"knobs": {"BM": [128, 256], "BN": [64, 128, 256], "BK": [32, 64], "STAGES": [2, 3, 4], "THREADS": [128, 256], "GROUP": [8]}, "restrictions": ["STAGES * (BM + BN) * BK * 2 <= 101376", "BM * BN <= 128 * THREADS", "BM * BN >= 64 * THREADS"]}
    ```
  model: command:relay
  seconds: 281.1150615450006
