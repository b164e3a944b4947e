version: 1
ended: 1798209339.7078478
request:
  place:
    kernel: convolution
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

      It is timed with out[768 x 768], image[774 x 774], filter[7 x 7], rows=768, cols=768, size=7.
      The original takes 64.4 ms.
      This is the original:

      ```c
      // Slides a square filter of `size` over an image that is `size - 1` larger than the output each way.
      void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
          for (int i = 0; i < rows; i++)
              for (int j = 0; j < cols; j++) {
                  float sum = 0;
                  for (int u = 0; u < size; u++)
                      for (int v = 0; v < size; v++) sum += image[(i + u) * (cols + size - 1) + j + v] * filter[u * size + v];
                  out[i * cols + j] = sum;
              }
      }
      ```

      It takes 64.4 ms. Touching each argument once in that time is 0.0738 GB/s; a plain copy of as much data reaches 27.3 GB/s here.

      The compiler's remarks:
      line 7: loop vectorized using 32 byte vectors

      ## Reply

      Say what limits the kernel now. Then give a numbered list of at most 3 steps, the largest gain first. Each step is one rewrite, which will be checked and measured before the next; put into one step whatever only pays together.
reply:
  text: |
    **What limits it now**

    The kernel is limited by latency and loop overhead, not memory. It does 28.9 M multiply-adds in 64.4 ms, about 0.9 GFLOP/s, on one thread. Each output is one serial chain of 49 additions, which the compiler may not reorder. The reported vectorization is of the tap loop, whose 7 iterations never fill an 8-wide vector, and the runtime `size` prevents complete unrolling.

    The 4.8 MB of data fits in L3 and can be moved in about 0.17 ms. The real floor is FMA throughput: 3.6 M AVX2 FMAs at 2 per cycle is about 0.55 ms on one core, or 0.28 ms if the two threads are separate cores.

    **Steps**

    1. **Vectorize across output columns, with a register tile and both threads.**
       - Add a `size == 7` path using AVX2/FMA intrinsics. Compute 4 rows x 24 columns per tile: 12 accumulators, 3 image vectors and 1 broadcast tap fill the 16 registers.
       - Keep the filter column loop `v` rolled (`#pragma GCC unroll 1`), so GCC does not hoist the 49 broadcasts and spill. Inside it, fully unroll the tile's 10 input rows. Load each row's 3 vectors once, unaligned, and apply them to every output row they contribute to.
       - That gives 84 FMAs per 30 image loads and 28 broadcasts, so unaligned loads no longer dominate. Store each output once, with ordinary stores. Only the summation order changes.
       - Use `restrict` and one `omp parallel for schedule(static)` over the 4-row bands, sweeping each left to right. 768 divides evenly by 4 and 24. Keep a general path for other sizes and leftover rows and columns.
       - Expected: about 0.35-0.5 ms, or 0.6-0.8 ms if the threads share a core.

    2. **Tune the tile and remove spills.** Check that the accumulators stay in registers and that image loads are not repeated as FMA memory operands. If they do not, pin the loaded values with an empty `asm` register constraint. If loads still limit it, switch to 8 rows x 8 columns with one filter column's 7 taps held in registers, which needs only 21 loads per 56 FMAs. Expected: 5-15%.

    3. **Prefetch the next band.** A band's 10 input rows (31 KB) plus its output exceed L1, and the new rows arrive from L3 as several short streams. In each tile, prefetch the same columns of the next band's new input rows and output rows, outside the `v` loop. Expected: 0-10%; keep it only if it measures faster.
  model: command:relay
  seconds: 570.5453782730001
