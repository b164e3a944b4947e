version: 1
ended: 1798210475.3108468
request:
  place:
    kernel: histogram
    stage: one_prompt
    round: 3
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

      This is one_prompt-2, the version to improve:

      ```c
      #include <immintrin.h>
      #include <stdint.h>
      #include <string.h>
      #include <omp.h>

      // Width of the sorting network: 2, 4, 8 or 16.
      #ifndef SORT
      #define SORT 4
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

      It takes 0.574 ms. Touching each argument once in that time is 13.9 GB/s; a plain copy of as much data reaches 30.7 GB/s here.

      The best time in ms at each value of each knob:
      - SORT: 2 -> 0.559, 4 -> 0.574, 8 -> 0.554, 16 -> 0.534
      - BITS: 8 -> 0.55, 16 -> 0.554, 32 -> 0.534
      - PF: 192 -> 0.55, 512 -> 0.534
      - HINT: 0 -> 0.55, 3 -> 0.534

      The compiler's remarks:
      line 172: loop vectorized using 32 byte vectors
      line 178: loop vectorized using 32 byte vectors
      line 181: loop vectorized using 32 byte vectors

      ## Tried so far

      ### one_prompt-1, from original
      I vectorised the exact bin computation with AVX2, overlapped it with the counting through a small ring buffer, and count into per-thread tables, optionally two values per increment using a byte-sized table of bin pairs.
      Outcome: 48 configurations, best 0.714 ms, 5.16x (4.55 to 5.84) against original: confirmed

      ### one_prompt-2, from one_prompt-1
      I pass the bin bytes through a small SIMD sorting network before pairing them and index the pair table by (difference, lower bin), so that its hot part is much smaller and should stay in L1.
      Outcome: 48 configurations, best 0.574 ms, 1.13x (1.05 to 1.22) against one_prompt-1: confirmed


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
  parent: one_prompt-2
reply:
  text: |
    I took the clamp, the multiply and the counter overflow branch out of the hot loop (overflows are detected afterwards and that segment is recounted safely), and optionally replace the division with a two-term reciprocal that is verified at every bin edge.

    ```c
    #include <immintrin.h>
    #include <stdint.h>
    #include <string.h>
    #include <omp.h>

    // Width of the sorting network: 2, 4, 8 or 16.
    #ifndef SORT
    #define SORT 8
    #endif
    // Bits per pair counter: 16 or 32.
    #ifndef BITS
    #define BITS 16
    #endif
    // 0: division, 1: verified two-term reciprocal, 2: half of each.
    #ifndef MODE
    #define MODE 2
    #endif
    // 1: fetch two pair indices per load.
    #ifndef WIDE
    #define WIDE 0
    #endif
    // Prefetch distance in floats.
    #ifndef PF
    #define PF 512
    #endif

    #define RING 1024
    #define BLOCK (SORT * 32)
    #define SEGMENT (2097152 / BLOCK)
    #define INL static inline __attribute__((always_inline))
    typedef uint16_t __attribute__((may_alias)) u16a;
    typedef uint32_t __attribute__((may_alias)) u32a;

    #if BITS == 16
    typedef uint16_t cnt_t;
    #else
    typedef uint32_t cnt_t;
    #endif

    typedef struct { float low, range, width, shi, slo; int bins, kind; } Par;
    typedef struct { __m256 lo, r, b, top, w, shi, slo; } Vec;
    enum { GENERAL, DIVIDE, RECIP, MIXED };

    INL int bin_of(float v, int bins, float low, float range) {
        float p = (v - low) / range * bins;
        if (!(p >= 0)) p = 0;
        if (p > bins - 1) p = bins - 1;
        return (int)p;
    }

    INL Vec spread(const Par *p) {
        Vec c = {_mm256_set1_ps(p->low), _mm256_set1_ps(p->range),
                 _mm256_set1_ps((float)p->bins), _mm256_set1_ps((float)(p->bins - 1)),
                 _mm256_set1_ps(p->width), _mm256_set1_ps(p->shi), _mm256_set1_ps(p->slo)};
        return c;
    }

    INL __m256i idx8(const float *x, const Vec *c, int kind) {
        __m256 a = _mm256_loadu_ps(x);
        if (kind == GENERAL) {
            __m256 p = _mm256_mul_ps(_mm256_div_ps(_mm256_sub_ps(a, c->lo), c->r), c->b);
            return _mm256_cvttps_epi32(_mm256_min_ps(c->top, p));
        }
        a = _mm256_sub_ps(a, c->lo);
        if (kind == DIVIDE) return _mm256_cvttps_epi32(_mm256_div_ps(a, c->w));
        return _mm256_cvttps_epi32(_mm256_fmadd_ps(a, c->shi, _mm256_mul_ps(a, c->slo)));
    }

    // The saturating packs clamp to 0..255.
    INL __m256i idx32(const float *x, const Vec *c, int kind) {
        const int k0 = kind == MIXED ? DIVIDE : kind, k1 = kind == MIXED ? RECIP : kind;
        __m256i u = _mm256_packs_epi32(idx8(x, c, k0), idx8(x + 8, c, k1));
        __m256i v = _mm256_packs_epi32(idx8(x + 16, c, k0), idx8(x + 24, c, k1));
        return _mm256_packus_epi16(u, v);
    }

    // Both formulas are monotonic, so agreement around each edge proves them equal.
    static int verify(const Par *p) {
        const Vec c = spread(p);
        const __m256i off = _mm256_setr_epi32(-4, -3, -2, -1, 0, 1, 2, 3);
        for (int k = 1; k < 256; k++) {
            __m256 e = _mm256_set1_ps((float)k), m = _mm256_mul_ps(e, c.w);
            __m256 a = _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(m), off));
            __m256 f = _mm256_div_ps(a, c.w);
            __m256 g = _mm256_fmadd_ps(a, c.shi, _mm256_mul_ps(a, c.slo));
            int mf = _mm256_movemask_ps(_mm256_cmp_ps(f, e, _CMP_GE_OQ));
            int mg = _mm256_movemask_ps(_mm256_cmp_ps(g, e, _CMP_GE_OQ));
            if (mf != mg || mf == 0 || mf == 255) return 0;
        }
        return 1;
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

    INL void count16(const uint8_t *q, cnt_t *t) {
    #if WIDE
    #pragma GCC unroll 8
        for (int k = 0; k < 8; k++) {
            size_t p = ((const u32a *)q)[k];
            __asm__("" : "+r"(p));
            t[p & 65535]++;
            t[p >> 16]++;
        }
    #else
    #pragma GCC unroll 16
        for (int k = 0; k < 16; k++) t[((const u16a *)q)[k]]++;
    #endif
    }

    INL void scan(cnt_t *t, const float *x, long total, const Par *p, int kind) {
        uint8_t ring[RING] __attribute__((aligned(64)));
        const Vec c = spread(p);
        const long head = total < RING ? total : RING;
        for (long i = 0; i < head; i += BLOCK) {
            __m256i v[SORT];
            for (int j = 0; j < SORT; j++) v[j] = idx32(x + i + j * 32, &c, kind);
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
                __builtin_prefetch(f + j * 32, 0, 3);
                __builtin_prefetch(f + j * 32 + 16, 0, 3);
                __m256i w = idx32(s + j * 32, &c, kind);
                __asm__ volatile("" : "+x"(w) : : "memory");
                v[j] = w;
                count16(q + j * 32, t);
            }
            emit(v, q);
        }
        for (long k = 0; k < head; k += 32) count16(ring + k, t);
    }

    static __attribute__((noipa)) void scan_any(cnt_t *t, const float *x, long total, const Par *p) {
        if (p->kind == GENERAL) scan(t, x, total, p, GENERAL);
    #if MODE == 1
        else if (p->kind == RECIP) scan(t, x, total, p, RECIP);
    #elif MODE == 2
        else if (p->kind == RECIP) scan(t, x, total, p, MIXED);
    #endif
        else scan(t, x, total, p, DIVIDE);
    }

    // Used when a conversion or a pair counter overflowed.
    static __attribute__((noipa)) void recount(unsigned *h, const float *x, long total, const Par *p) {
        unsigned t[4][272] = {{0}};
        uint8_t q[32] __attribute__((aligned(32)));
        const Vec c = spread(p);
        for (long i = 0; i < total; i += 32) {
            _mm256_store_si256((__m256i *)q, idx32(x + i, &c, GENERAL));
            __asm__ volatile("" : : "r"(q) : "memory");
    #pragma GCC unroll 32
            for (int k = 0; k < 32; k++) t[k & 3][q[k]]++;
        }
        for (int k = 0; k < 256; k++) h[k] += t[0][k] + t[1][k] + t[2][k] + t[3][k];
    }

    static void segment(unsigned *h, const float *x, long total, const Par *p) {
        cnt_t table[65536] __attribute__((aligned(64)));
        const int bins = p->bins;
        for (int d = 0; d < bins; d++) {
            size_t bytes = (size_t)((256 - d + 31) & ~31) * sizeof(cnt_t);
            __asm__("" : "+r"(bytes));
            memset(table + d * 256, 0, bytes);
        }

        // A position too large for an int raises the sticky invalid flag.
        const unsigned saved = _mm_getcsr();
        _mm_setcsr((saved & ~1u) | 0x80u);
        scan_any(table, x, total, p);
        const int invalid = (_mm_getcsr() & 1) && p->kind != GENERAL;
        _mm_setcsr(saved);

        // Row d, column c stands for one value in bin c and one in bin c + d.
        unsigned col[256] __attribute__((aligned(64))) = {0};
        unsigned diag[320] __attribute__((aligned(64))) = {0};
        for (int first = 0; first < 8; first++) {
            for (int d = first; d < bins; d += 8) {
                const cnt_t *row = table + d * 256;
                unsigned *g = diag + d;
                const int len = (256 - d + 31) & ~31;
    #pragma omp simd
                for (int c = 0; c < len; c++) {
                    unsigned e = row[c];
                    col[c] += e;
                    g[c] += e;
                }
            }
        }
        unsigned sum = 0;
        for (int c = 0; c < 256; c++) sum += col[c];
        if (invalid || sum != (unsigned)(total / 2)) {
            recount(h, x, total, p);
            return;
        }
        for (int c = 0; c < 256; c++) h[c] += col[c] + diag[c];
    }

    void histogram(int *counts, int bins, const float *x, int n, float low, float high) {
        if (bins <= 0) return;
        memset(counts, 0, (size_t)bins * sizeof(int));
        const float range = high - low;
        long done = 0;
        if (bins <= 256 && n >= 8192) {
            Par p = {low, range, 1, 1, 0, bins, GENERAL};
            if (bins == 256 && range > 1e-15f && range < 1e15f) {
                p.width = range * (1.0f / 256);
                p.kind = DIVIDE;
                if (MODE != 0) {
                    // Rounding the high part down keeps the low part non-negative.
                    const double s = 1.0 / (double)p.width;
                    union { float f; uint32_t u; } hi = {(float)s};
                    if ((double)hi.f > s) hi.u--;
                    p.shi = hi.f;
                    p.slo = (float)(s - (double)hi.f);
                    if (verify(&p)) p.kind = RECIP;
                }
            }
            const long skip = (long)((-(uintptr_t)x & 63) / sizeof(float));
            for (long i = 0; i < skip; i++) counts[bin_of(x[i], bins, low, range)]++;
            const long blocks = (n - skip) / BLOCK;
    #pragma omp parallel if (n >= 65536)
            {
                long id = omp_get_thread_num(), nt = omp_get_num_threads();
                long a = blocks * id / nt, e = blocks * (id + 1) / nt;
                unsigned h[256] __attribute__((aligned(64))) = {0};
                for (; a < e; a += SEGMENT) {
                    long m = e - a < SEGMENT ? e - a : SEGMENT;
                    segment(h, x + skip + a * BLOCK, m * BLOCK, &p);
                }
    #pragma omp critical
                {
                    for (int c = 0; c < bins; c++) counts[c] += (int)h[c];
                }
            }
            done = skip + blocks * BLOCK;
        }
        for (long i = done; i < n; i++) counts[bin_of(x[i], bins, low, range)]++;
    }
    ```

    ```json
    {"knobs": {"SORT": [4, 8, 16], "BITS": [16, 32], "MODE": [0, 1, 2], "WIDE": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 262.3237906350005
