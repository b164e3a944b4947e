version: 1
ended: 1798212946.5883088
request:
  place:
    kernel: prefix
    stage: one_prompt
    round: 2
    slot: 0
  messages:
  - role: user
    content: |-
      Make this C kernel faster on the device below.

      ## Device

      - device: AMD EPYC
      - instruction sets: x86_64 sse4_2 avx avx2 fma f16c
      - caches: L1 32K, L2 512K, L3 32768K
      - threads: 2
      - compiler: gcc (Debian 12.2.0-14+deb12u1) 12.2.0
      - compiler flags: -O3 -march=native -fopenmp -falign-functions=64 -falign-loops=64
      - cache: warm

      ## Kernel

      It is timed with out[3000], x[3000], n=3000.
      The original takes 0.725 ms.
      This is the original:

      ```c
      void prefix(long *out, const int *x, int n) {
          for (int i = 0; i < n; i++) {
              long sum = 0;
              for (int j = 0; j <= i; j++) sum += x[j];
              out[i] = sum;
          }
      }
      ```

      It takes 0.725 ms. Touching each argument once in that time is 0.0497 GB/s; a plain copy of as much data reaches 48.6 GB/s here.

      The compiler's remarks:
      line 4: loop vectorized using 32 byte vectors

      ## Tried so far

      ### one_prompt-1, from original
      Outcome: rejected (wrong_output). out[36] is 0, but should be -447 (exactly). 1 of 37 values differ: only the tail, from index 36; they still hold what they held before the launch.
      Case: out[37], x[37], n=37 (test user, seed 644164521).
      Its source:
      ````text
      #ifndef UNUSED_STEP
      #define UNUSED_STEP 1
      #endif
      void prefix(long *out, const int *x, int n) {
          long sum = 0;
          for (int i = 0; i < n - 1; i++) out[i] = sum += x[i];
      }
      ````


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void prefix(long *out, const int *x, int n)`, and give one complete source file.
      - Every argument must end as the original leaves it, for every size from 1 up (odd and non-square too) and any data. Outputs may hold junk on entry. Float sums may be reordered, but the error must stay within a few times the original's own rounding error, for small results too.
      - Arrays are aligned only to their element size, and nothing outside them may be read or written. No two overlap.
      - No data races, and no state kept between launches.
      - OpenMP and this processor's intrinsics are available. Any number of threads must work. Link nothing but the C library and libm.
      - Make each choice that is worth measuring (tile sizes, unrolling, variants) a knob: a macro with a default, `#ifndef NAME` / `#define NAME value` / `#endif`. We sweep the knobs. Every combination must be right, unless a restriction rules it out.

      ## Reply

      Say in one sentence what you changed.
      Then give the source in one fenced code block, and last the values to try, at most 48 combinations, like this:

      ```json
      {"knobs": {"TILE": [16, 32, 64], "UNROLL": [1, 4]}, "restrictions": ["TILE % UNROLL == 0"]}
      ```
  parent: original
reply:
  text: |+
    ```c
    #ifndef UNUSED_STEP
    #define UNUSED_STEP 1
    #endif
    void prefix(long *out, const int *x, int n) {
        long sum = 0;
        for (int i = 0; i < n; i++) out[i] = sum += x[i];
    }

    ```
    ```json
    {"UNUSED_STEP": [1, 2]}
    ```

  model: command:python
  seconds: 0.11709302599956573
