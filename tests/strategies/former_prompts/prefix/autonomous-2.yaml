version: 1
ended: 1798375022.8685548
request:
  place:
    kernel: prefix
    stage: autonomous
    round: 2
    slot: 0
  messages:
  - role: user
    content: |-
      Make this C kernel faster on the device below.

      ## Device

      - device: AMD EPYC
      - instruction sets: x86_64 sse4_2 avx avx2 fma f16c avx512f avx512bw avx512_vnni
      - caches: L1 32K, L2 1024K, L3 32768K
      - threads: 2
      - compiler: gcc (Debian 12.2.0-14+deb12u1) 12.2.0
      - compiler flags: -O3 -march=native -fopenmp -falign-functions=64 -falign-loops=64
      - cache: warm

      ## Kernel

      The entry point is declared `void prefix(long *out, const int *x, int n)`.

      It is timed with out[3000], x[3000], n=3000.
      The original takes 0.333 ms.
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

      It takes 0.333 ms. Touching each argument once in that time is 0.108 GB/s.

      The compiler's remarks:
      line 4: loop vectorized using 64 byte vectors: for (int j = 0; j <= i; j++) sum += x[j];

      ## Task

      This is your plan so far:

      ```text
      1. Keep a running sum.
      ```

      3 rewrites are left, this one included. Revise the plan in the light of the measurements, and carry out its first step.

      ## Rules

      - Your code is patched into the user's file. Give the entry point with its name and parameters exactly as they are declared, and every function, macro and `#include` that it needs and the original lacks. What you leave out of the original stays as it is. If you change a helper, repeat the functions that should call your version. Leave no unused variable or function.
      - Keep using the macros and types that give sizes and element types, and do not define them anew: the file is built with other values too.
      - Every argument must end as the original leaves it, for every size from 1 up (odd, non-square and several times the timed one too), any data, and any value of each scalar. Outputs may hold junk on entry. Float sums may be reordered, but the error must stay within a few times the original's own rounding error, for small results too.
      - Arrays are aligned only to their element size, and nothing outside them may be read or written. No two overlap.
      - No data races, undefined behaviour or leaks, no state kept between launches, and no change left in the floating-point mode.
      - OpenMP and this processor's intrinsics are available. Any number of threads must work. Link nothing but the C library, libm and what the original links.
      - Make each choice that is worth measuring (tile sizes, unrolling, variants) a knob: a macro with a default, `#ifndef NAME` / `#define NAME value` / `#endif`. We sweep the knobs. Every combination must be right, unless a restriction rules it out.

      ## Reply

      Give the revised plan as a numbered list, with the step that you carry out first.
      Then give the source in one fenced code block, and last the values to try, at most 48 combinations, like this:

      ```json
      {"knobs": {"TILE": [16, 32, 64], "UNROLL": [1, 4]}, "restrictions": ["TILE % UNROLL == 0"]}
      ```
  parent: original
reply:
  text: |+
    1. Keep a running sum.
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

  model: command:python3
  seconds: 2.0681019370003924
