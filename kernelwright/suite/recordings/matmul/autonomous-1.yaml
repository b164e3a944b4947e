version: 1
ended: 1798209169.874946
request:
  place:
    kernel: matmul
    stage: autonomous
    round: 1
    slot: 0
  messages:
  - role: user
    content: |-
      Plan how to make this C kernel faster on the device below. Write no code yet.

      ## Device

      - device: AMD EPYC
      - instruction sets: x86_64 sse4_2 avx avx2 fma f16c
      - caches: L1 32K, L2 512K, L3 32768K
      - threads: 2
      - compiler: gcc (Debian 12.2.0-14+deb12u1) 12.2.0
      - compiler flags: -O3 -march=native -fopenmp -falign-functions=64 -falign-loops=64
      - cache: warm

      ## Kernel

      It is timed with c[512 x 512], a[512 x 512], b[512 x 512], n=512.
      The original takes 386 ms.
      This is the original:

      ```c
      // Row-major c = a b, for square matrices.
      void matmul(float *c, const float *a, const float *b, int n) {
          for (int i = 0; i < n; i++)
              for (int j = 0; j < n; j++) {
                  float sum = 0;
                  for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
                  c[i * n + j] = sum;
              }
      }
      ```

      It takes 386 ms. Touching each argument once in that time is 0.00814 GB/s; a plain copy of as much data reaches 21.3 GB/s here.

      The compiler's remarks:
      line 6: loop vectorized using 8 byte vectors

      ## Reply

      Say what limits the kernel now. Then give a numbered list of at most 3 steps, the largest gain first. Each step is one rewrite, which will be checked and measured before the next; put into one step whatever only pays together.
reply:
  text: |
    **What limits it now:** cache-miss latency on `b`, not memory bandwidth. The inner loop walks down a column with a 2048-byte stride. It uses 4 bytes of each 64-byte line, and the column maps to only 2 L1 sets and a few L2 sets, so lines are evicted before reuse and most loads go to L3. Behind that, `sum` is one serial dependency chain, there is no useful SIMD, and only one thread runs.

    The kernel does 268 MFLOP at 0.7 GFLOP/s. All 3 MB of data fits in L3, so it should be FMA-bound: roughly 100 GFLOP/s per core, or about 2.7 ms on one core and 1.4 ms on two. The times below are estimates.

    1. **Register-tiled AVX2/FMA microkernel with packed B (about 3-3.5 ms).**
       - Hold a 6x16 tile of `c` in 12 named ymm accumulators. For each k, do 2 loads of B, 6 broadcasts of A and 12 FMAs. That uses 15 registers with no spills. Unroll k by 4.
       - Pack B into 64-byte-aligned, contiguous k x 16 panels, which removes the stride conflicts. Read A in place, as 6 sequential rows.
       - Block with KC = 512 and NC = 128, so the 256 KB packed block stays in L2. For each block, loop over row strips outside and B panels inside, reusing the 12 KB strip of A across 8 panels.
       - Store on the first k block and accumulate on later ones. At n = 512, `c` is written once and needs no zeroing. Each element is still summed in k order.
       - Cover 512 rows as 84 x 6 + 2 x 4 with a 4x16 variant. For general n, zero-pad the last panel and handle partial tiles through a small temporary. Use unaligned accesses on the arguments.

    2. **Use both threads (about 1.5-1.8 ms if they are separate cores, little gain if they are SMT siblings).**
       - Use one OpenMP parallel region and split the NC column blocks statically, giving each thread 256 columns.
       - Each thread packs its own B blocks into a private, fixed-size aligned buffer. This needs no per-call allocation, duplicated packing or intermediate barriers.
       - Stay serial for small n.

    3. **Tune cache use and packing (perhaps 5-10%; keep only if it measures faster).**
       - Pack each A strip into a contiguous k x 6 buffer on first use, so its rows no longer compete for the same L1 sets.
       - Use KC = 256 and NC = 256. Each thread then packs each part of A only once, the 6 KB strip stays in L1 while a 16 KB B panel streams past, and the B block is still 256 KB.
       - Prefetch the `c` tile before the k loop, and spread prefetches of the next A strip over the panel loop.
  model: command:relay
  seconds: 401.4439046470002
