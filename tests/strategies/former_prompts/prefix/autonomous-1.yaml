version: 1
ended: 1798375020.2444384
request:
  place:
    kernel: prefix
    stage: autonomous
    round: 1
    slot: 0
  messages:
  - role: user
    content: |-
      Plan how to make this C kernel faster on the device below. Write no code yet.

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

      ## Reply

      Say what limits the kernel now. Then give a numbered list of at most 3 steps, the largest gain first. Each step is one rewrite, which will be checked and measured before the next; put into one step whatever only pays together.
reply:
  text: |
    1. Keep a running sum.
  model: command:python3
  seconds: 1.679185969000173
