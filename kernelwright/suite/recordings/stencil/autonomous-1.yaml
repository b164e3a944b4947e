version: 1
ended: 1798209244.1699233
request:
  place:
    kernel: stencil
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

      It is timed with grid[1024 x 1024], rows=1024, cols=1024, steps=20.
      The original takes 45.5 ms.
      This is the original:

      ```c
      // Jacobi sweeps of the five-point heat stencil, in place. The border is held fixed.
      #include <stdlib.h>
      #include <string.h>

      void stencil(float *grid, int rows, int cols, int steps) {
          float *old = malloc(sizeof(float) * rows * cols);
          for (int step = 0; step < steps; step++) {
              memcpy(old, grid, sizeof(float) * rows * cols);
              for (int i = 1; i < rows - 1; i++)
                  for (int j = 1; j < cols - 1; j++)
                      grid[i * cols + j] = 0.2f * (old[i * cols + j] + old[(i - 1) * cols + j] + old[(i + 1) * cols + j] +
                                                   old[i * cols + j - 1] + old[i * cols + j + 1]);
          }
          free(old);
      }
      ```

      It takes 45.5 ms. Touching each argument once in that time is 0.0921 GB/s; a plain copy of as much data reaches 30.4 GB/s here.

      The compiler's remarks:
      line 10: loop vectorized using 32 byte vectors

      ## Reply

      Say what limits the kernel now. Then give a numbered list of at most 3 steps, the largest gain first. Each step is one rewrite, which will be checked and measured before the next; put into one step whatever only pays together.
reply:
  text: |
    ## What limits it now

    The limit is data movement on a single thread. The loop is already vectorized, but each of the 20 steps copies the 4 MB grid and then sweeps it again. That is at least 320 MB of traffic, with an 8 MB working set that does not fit in the 512 KB L2. The 4 MB malloc may add page faults, and the 4096-byte row stride puts vertical neighbours in the same L1 sets and risks 4K load/store aliasing.

    The arithmetic is small: 21 M updates are 2.6 M AVX vectors of 4 adds and 1 multiply. At 2.5-3 cycles per vector, that is about 2.5 ms on one core, or 1.3 ms on two. The times below are estimates.

    ## Steps

    1. **Fuse the time steps into one in-place wavefront pass on two threads (about 2-3 ms).**
       - Remove the full-size copy. Each thread owns half of the interior rows and carries them through T = min(remaining steps, 20) time levels in one pass.
       - Before each pass, each thread saves the T neighbouring rows it needs from the other half, followed by one barrier. It recomputes this shrinking halo privately (about 2% extra work), so the only other barrier is between passes.
       - Keep a ring of 3 rows per level. As input row r arrives, compute row r-1 of level 1, row r-2 of level 2, and so on. The last level writes directly to the grid. The rings take about 250 KB per thread and fit in L2, and the grid is read and written once.
       - Align the ring rows to 64 bytes and pad their stride (for example cols + 80 floats) to spread the cache sets.
       - Use an AVX2 row kernel, unrolled 4 times, with aligned ring stores starting at column 0 and the two border values restored afterwards. Keep the original order of additions.
       - Carry the fixed top and bottom rows through every level. Handle column tails, tiny grids and steps <= 0.

    2. **Reuse rows in registers (about 1.5-2 ms).** Advance the wavefront 4 rows at a time, with 6 rows per level, and compute the 4 output rows together for each column vector. The centre vectors then also serve as up and down neighbours, which cuts loads from 5 to 3.5 per output and L2 row reads from 3 to 1.5. Use T = 10 (two passes) so that the rings stay in L2. If the cache-line-crossing left and right loads dominate, build one of them from registers with vperm2f128 + vpalignr.

    3. **Keep the level-to-level traffic in L1 (a further 10-20% at most).** Reuse row slots across levels: level t+1 of row i overwrites level t of row i-1 once it has been consumed, so newly written lines are already in L1. If L2 traffic still matters, split the columns into overlapping strips of about 256 with a T-wide halo, saving the original edge columns before they are overwritten. Tune the strip width and T (5, 10, 20) to fit in 32 KB, and prefetch the next input rows. Keep this step only if it measures faster.
  model: command:relay
  seconds: 475.5122696180001
