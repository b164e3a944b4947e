version: 1
ended: 1798210136.4296863
request:
  place:
    kernel: histogram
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

      It is timed with counts[256], bins=256, x[2000000], n=2000000, low=-2.2383454, high=2.4151022.
      The original takes 3.04 ms.
      The original is the specification:

      ```c
      // Counts values into equal bins from `low` to `high`. Values outside go to the first or the last bin.
      void histogram(int *counts, int bins, const float *x, int n, float low, float high) {
          for (int bin = 0; bin < bins; bin++) counts[bin] = 0;
          for (int i = 0; i < n; i++) {
              float position = (x[i] - low) / (high - low) * bins;
              if (position < 0) position = 0;
              if (position > bins - 1) position = bins - 1;
              counts[(int)position]++;
          }
      }
      ```

      This is one_prompt-1, the version to improve:

      ```c
      #include <immintrin.h>
      #include <stdint.h>
      #include <string.h>
      #include <omp.h>

      // Of every 16 pairs of values, how many are counted in the pair table.
      #ifndef PAIRS
      #define PAIRS 16
      #endif
      // Number of copies of the plain table.
      #ifndef SUB
      #define SUB 8
      #endif
      // Ring buffer length in groups of 32 values (a power of two).
      #ifndef RING
      #define RING 32
      #endif
      // Prefetch distance in floats (0: none).
      #ifndef PF
      #define PF 256
      #endif

      #define INL static inline __attribute__((always_inline))
      typedef uint16_t __attribute__((may_alias)) u16a;

      INL int bin_of(float v, int bins, float low, float range) {
          float p = (v - low) / range * bins;
          if (!(p >= 0)) p = 0;
          if (p > bins - 1) p = bins - 1;
          return (int)p;
      }

      INL __m256i idx8(const float *x, __m256 lo, __m256 r, __m256 b, __m256 top) {
          __m256 p = _mm256_mul_ps(_mm256_div_ps(_mm256_sub_ps(_mm256_loadu_ps(x), lo), r), b);
          return _mm256_cvttps_epi32(_mm256_min_ps(top, p));
      }

      // The saturating packs clamp negative positions to zero.
      INL __m256i idx32(const float *x, __m256 lo, __m256 r, __m256 b, __m256 top) {
          __m256i u = _mm256_packs_epi32(idx8(x, lo, r, b, top), idx8(x + 8, lo, r, b, top));
          __m256i v = _mm256_packs_epi32(idx8(x + 16, lo, r, b, top), idx8(x + 24, lo, r, b, top));
          return _mm256_packus_epi16(u, v);
      }

      INL void count32(const uint8_t *q, uint8_t *t, int (*h)[272]) {
      #if PAIRS > 0
      #pragma GCC unroll 16
          for (int k = 0; k < PAIRS; k++) {
              size_t p = ((const u16a *)q)[k];
              if (__builtin_expect(++t[p] == 0, 0)) {
                  const volatile uint8_t *w = q + 2 * k;
                  h[0][w[0]] += 256;
                  h[0][w[1]] += 256;
              }
          }
      #endif
      #pragma GCC unroll 32
          for (int k = 2 * PAIRS; k < 32; k++) h[k % SUB][q[k]]++;
      }

      static void work(int *counts, int bins, const float *x, long groups, float low, float range) {
          int h[SUB][272] __attribute__((aligned(64)));
          uint8_t ring[RING * 32] __attribute__((aligned(64)));
          uint8_t t[PAIRS > 0 ? 65536 : 64] __attribute__((aligned(64)));
          memset(h, 0, sizeof h);
          memset(t, 0, sizeof t);
          const __m256 lo = _mm256_set1_ps(low), r = _mm256_set1_ps(range);
          const __m256 b = _mm256_set1_ps((float)bins), top = _mm256_set1_ps((float)(bins - 1));
          const long head = groups < RING ? groups : RING;
          for (long g = 0; g < head; g++)
              _mm256_store_si256((__m256i *)(ring + g * 32), idx32(x + g * 32, lo, r, b, top));
          for (long i = head * 32; i < groups * 32; i += 32) {
      #if PF > 0
              __builtin_prefetch(x + i + PF);
              __builtin_prefetch(x + i + PF + 16);
      #endif
              uint8_t *q = ring + (i & (RING * 32 - 1));
              __asm__("" : "+r"(q));
              __m256i v = idx32(x + i, lo, r, b, top);
              __asm__ volatile("" : "+x"(v) : : "memory");
              count32(q, t, h);
              _mm256_store_si256((__m256i *)q, v);
          }
          for (long k = 0; k < head * 32; k++) h[0][ring[k]]++;
      #if PAIRS > 0
          uint16_t col[256] __attribute__((aligned(64))) = {0};
          for (int a = 0; a < bins; a++) {
              const uint8_t *row = t + a * 256;
              __m256i s = _mm256_setzero_si256();
              for (int c = 0; c < 256; c += 32)
                  s = _mm256_add_epi64(s, _mm256_sad_epu8(_mm256_load_si256((const __m256i *)(row + c)),
                                                          _mm256_setzero_si256()));
              __m128i z = _mm_add_epi64(_mm256_castsi256_si128(s), _mm256_extracti128_si256(s, 1));
              h[0][a] += _mm_cvtsi128_si32(z) + _mm_extract_epi32(z, 2);
              for (int c = 0; c < 256; c++) col[c] += row[c];
          }
          for (int c = 0; c < 256; c++) h[0][c] += col[c];
      #endif
          for (int s = 1; s < SUB; s++)
              for (int c = 0; c < 256; c++) h[0][c] += h[s][c];
      #pragma omp critical
          {
              for (int c = 0; c < bins; c++) counts[c] += h[0][c];
          }
      }

      void histogram(int *counts, int bins, const float *x, int n, float low, float high) {
          if (bins <= 0) return;
          memset(counts, 0, (size_t)bins * sizeof(int));
          const float range = high - low;
          long done = 0;
          if (bins <= 256 && n >= 4096) {
              const long groups = n / 32;
      #pragma omp parallel if (n >= 32768)
              {
                  long id = omp_get_thread_num(), nt = omp_get_num_threads();
                  long a = groups * id / nt, e = groups * (id + 1) / nt;
                  if (e > a) work(counts, bins, x + a * 32, e - a, low, range);
              }
              done = groups * 32;
          }
          for (long i = done; i < n; i++) counts[bin_of(x[i], bins, low, range)]++;
      }
      ```

      It takes 0.714 ms. Touching each argument once in that time is 11.2 GB/s; a plain copy of as much data reaches 30.7 GB/s here.

      The best time in ms at each value of each knob:
      - PAIRS: 0 -> 0.745, 8 -> 0.763, 12 -> 0.798, 16 -> 0.714
      - SUB: 4 -> 0.728, 8 -> 0.714
      - RING: 4 -> 0.731, 8 -> 0.728, 32 -> 0.714
      - PF: 0 -> 0.731, 256 -> 0.714

      The compiler's remarks:
      line 95: loop vectorized using 32 byte vectors
      line 97: loop vectorized using 32 byte vectors
      line 100: loop vectorized using 32 byte vectors
      line 103: loop vectorized using 32 byte vectors

      ## Tried so far

      ### one_prompt-1, from original
      I vectorised the exact bin computation with AVX2, overlapped it with the counting through a small ring buffer, and count into per-thread tables, optionally two values per increment using a byte-sized table of bin pairs.
      Outcome: 48 configurations, best 0.714 ms, 5.16x (4.55 to 5.84) against original: confirmed


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void histogram(int *counts, int bins, const float *x, int n, float low, float high)`, and give one complete source file.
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
  parent: one_prompt-1
reply:
  text: |
    I pass the bin bytes through a small SIMD sorting network before pairing them and index the pair table by (difference, lower bin), so that its hot part is much smaller and should stay in L1.

    ```c
    #include <immintrin.h>
    #include <stdint.h>
    #include <string.h>
    #include <omp.h>

    // Width of the sorting network: 2, 4, 8 or 16.
    #ifndef SORT
    #define SORT 8
    #endif
    // Bits per pair counter: 8, 16 or 32 (32 needs no overflow check).
    #ifndef BITS
    #define BITS 8
    #endif
    // Prefetch distance in floats.
    #ifndef PF
    #define PF 512
    #endif
    // Prefetch locality (0: non-temporal, 3: all levels).
    #ifndef HINT
    #define HINT 3
    #endif
    // Ring length in bytes (a power of two, at least 512).
    #ifndef RING
    #define RING 1024
    #endif

    #define BLOCK (SORT * 32)
    #define INL static inline __attribute__((always_inline))
    typedef uint16_t __attribute__((may_alias)) u16a;

    #if BITS == 8
    typedef uint8_t cnt_t;
    typedef uint16_t acc_t;
    #elif BITS == 16
    typedef uint16_t cnt_t;
    typedef uint32_t acc_t;
    #else
    typedef uint32_t cnt_t;
    typedef uint32_t acc_t;
    #endif

    INL int bin_of(float v, int bins, float low, float range) {
        float p = (v - low) / range * bins;
        if (!(p >= 0)) p = 0;
        if (p > bins - 1) p = bins - 1;
        return (int)p;
    }

    INL __m256i idx8(const float *x, __m256 lo, __m256 r, __m256 b, __m256 top) {
        __m256 p = _mm256_mul_ps(_mm256_div_ps(_mm256_sub_ps(_mm256_loadu_ps(x), lo), r), b);
        return _mm256_cvttps_epi32(_mm256_min_ps(top, p));
    }

    // The saturating packs clamp negative positions to zero.
    INL __m256i idx32(const float *x, __m256 lo, __m256 r, __m256 b, __m256 top) {
        __m256i u = _mm256_packs_epi32(idx8(x, lo, r, b, top), idx8(x + 8, lo, r, b, top));
        __m256i v = _mm256_packs_epi32(idx8(x + 16, lo, r, b, top), idx8(x + 24, lo, r, b, top));
        return _mm256_packus_epi16(u, v);
    }

    #define CX(i, j) do { \
        __m256i m_ = _mm256_min_epu8(v[i], v[j]); \
        v[j] = _mm256_max_epu8(v[i], v[j]); \
        v[i] = m_; \
    } while (0)

    INL void sort4(__m256i *v) {
        CX(0, 1); CX(2, 3); CX(0, 2); CX(1, 3); CX(1, 2);
    }

    INL void sort8(__m256i *v) {
        sort4(v);
        sort4(v + 4);
        CX(0, 4); CX(1, 5); CX(2, 6); CX(3, 7);
        CX(2, 4); CX(3, 5);
        CX(1, 2); CX(3, 4); CX(5, 6);
    }

    // Sorts across the vectors and stores the pairs as (lower bin, difference).
    INL void emit(__m256i *v, uint8_t *q) {
    #if SORT == 2
        CX(0, 1);
    #elif SORT == 4
        sort4(v);
    #elif SORT == 8
        sort8(v);
    #else
        sort8(v);
        sort8(v + 8);
        CX(0, 8); CX(1, 9); CX(2, 10); CX(3, 11);
        CX(4, 12); CX(5, 13); CX(6, 14); CX(7, 15);
        CX(4, 8); CX(5, 9); CX(6, 10); CX(7, 11);
        CX(2, 4); CX(3, 5); CX(6, 8); CX(7, 9); CX(10, 12); CX(11, 13);
        CX(1, 2); CX(3, 4); CX(5, 6); CX(7, 8); CX(9, 10); CX(11, 12); CX(13, 14);
    #endif
    #pragma GCC unroll 16
        for (int j = 0; j < SORT; j += 2) {
            __m256i d = _mm256_sub_epi8(v[j + 1], v[j]);
            _mm256_store_si256((__m256i *)(q + j * 32), _mm256_unpacklo_epi8(v[j], d));
            _mm256_store_si256((__m256i *)(q + j * 32 + 32), _mm256_unpackhi_epi8(v[j], d));
        }
    }

    INL void count16(const uint8_t *q, cnt_t *t, unsigned *h) {
    #pragma GCC unroll 16
        for (int k = 0; k < 16; k++) {
            size_t p = ((const u16a *)q)[k];
    #if BITS == 32
            t[p]++;
    #else
            if (__builtin_expect(++t[p] == 0, 0)) {
                const volatile uint8_t *w = q + 2 * k;
                unsigned a = w[0], d = w[1];
                h[a] += 1u << BITS;
                h[(a + d) & 255] += 1u << BITS;
            }
    #endif
        }
    }

    static void work(int *counts, int bins, const float *x, long blocks, float low, float range) {
        unsigned h[256] __attribute__((aligned(64)));
        uint8_t ring[RING] __attribute__((aligned(64)));
        cnt_t table[65536] __attribute__((aligned(64)));
        memset(h, 0, sizeof h);
        memset(table, 0, (size_t)bins * 256 * sizeof(cnt_t));
        cnt_t *t = table;
        __asm__ volatile("" : "+r"(t) : : "memory");
        const __m256 lo = _mm256_set1_ps(low), r = _mm256_set1_ps(range);
        const __m256 b = _mm256_set1_ps((float)bins), top = _mm256_set1_ps((float)(bins - 1));
        const long total = blocks * BLOCK;
        const long head = total < RING ? total : RING;
        for (long i = 0; i < head; i += BLOCK) {
            __m256i v[SORT];
            for (int j = 0; j < SORT; j++) v[j] = idx32(x + i + j * 32, lo, r, b, top);
            emit(v, ring + i);
        }
        for (long i = head; i < total; i += BLOCK) {
            uint8_t *q = ring + (i & (RING - 1));
            const float *s = x + i;
            __asm__("" : "+r"(q), "+r"(s));
            const float *f = i + PF + BLOCK <= total ? s + PF : s;
            __asm__("" : "+r"(f));
            __m256i v[SORT];
    #pragma GCC unroll 16
            for (int j = 0; j < SORT; j++) {
                __builtin_prefetch(f + j * 32, 0, HINT);
                __builtin_prefetch(f + j * 32 + 16, 0, HINT);
                __m256i w = idx32(s + j * 32, lo, r, b, top);
                __asm__ volatile("" : "+x"(w) : : "memory");
                v[j] = w;
                count16(q + j * 32, t, h);
            }
            emit(v, q);
        }
        for (long k = 0; k < head; k += 2) {
            unsigned a = ring[k], d = ring[k + 1];
            h[a]++;
            h[(a + d) & 255]++;
        }

        // Row d, column c stands for one value in bin c and one in bin c + d.
        acc_t col[256] __attribute__((aligned(64))) = {0};
        acc_t diag[512] __attribute__((aligned(64))) = {0};
        for (int first = 0; first < 16; first++) {
            for (int d = first; d < bins; d += 16) {
                const cnt_t *row = t + d * 256;
                acc_t *g = diag + d;
                const int len = (256 - d + 31) & ~31;
    #pragma omp simd
                for (int c = 0; c < len; c++) {
                    acc_t e = row[c];
                    col[c] += e;
                    g[c] += e;
                }
            }
        }
        for (int c = 0; c < 256; c++) h[c] += (unsigned)col[c] + (unsigned)diag[c];
    #pragma omp critical
        {
            for (int c = 0; c < bins; c++) counts[c] += (int)h[c];
        }
    }

    void histogram(int *counts, int bins, const float *x, int n, float low, float high) {
        if (bins <= 0) return;
        memset(counts, 0, (size_t)bins * sizeof(int));
        const float range = high - low;
        long done = 0;
        if (bins <= 256 && n >= 8192) {
            const long skip = (long)((-(uintptr_t)x & 63) / sizeof(float));
            for (long i = 0; i < skip; i++) counts[bin_of(x[i], bins, low, range)]++;
            const long blocks = (n - skip) / BLOCK;
    #pragma omp parallel if (n >= 65536)
            {
                long id = omp_get_thread_num(), nt = omp_get_num_threads();
                long a = blocks * id / nt, e = blocks * (id + 1) / nt;
                if (e > a) work(counts, bins, x + skip + a * BLOCK, e - a, low, range);
            }
            done = skip + blocks * BLOCK;
        }
        for (long i = done; i < n; i++) counts[bin_of(x[i], bins, low, range)]++;
    }
    ```

    ```json
    {"knobs": {"SORT": [2, 4, 8, 16], "BITS": [8, 16, 32], "PF": [192, 512], "HINT": [0, 3]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 292.3269318470002
