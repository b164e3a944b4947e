version: 1
ended: 1798210481.0624118
request:
  place:
    kernel: nbody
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

      It is timed with ax[2048], ay[2048], az[2048], x[2048], y[2048], z[2048], mass[2048], n=2048, softening=0.01.
      The original takes 14.8 ms.
      The original is the specification:

      ```c
      // The gravitational acceleration of every body by all the others, with softening.
      #include <math.h>

      void nbody(float *ax, float *ay, float *az, const float *x, const float *y, const float *z, const float *mass, int n,
                 float softening) {
          for (int i = 0; i < n; i++) {
              float sx = 0, sy = 0, sz = 0;
              for (int j = 0; j < n; j++) {
                  float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
                  float squared = dx * dx + dy * dy + dz * dz + softening;
                  float pull = mass[j] / (squared * sqrtf(squared));
                  sx += pull * dx;
                  sy += pull * dy;
                  sz += pull * dz;
              }
              ax[i] = sx;
              ay[i] = sy;
              az[i] = sz;
          }
      }
      ```

      This is one_prompt-1, the version to improve:

      ```c
      #include <math.h>
      #include <stdlib.h>
      #include <string.h>
      #include <immintrin.h>
      #include <omp.h>

      #ifndef TILE
      #define TILE 1024
      #endif
      #ifndef MODE
      #define MODE 2
      #endif
      #ifndef MIX
      #define MIX 0
      #endif
      #ifndef UNROLL
      #define UNROLL 2
      #endif

      #define INL static inline __attribute__((always_inline))
      #define STR(x) _Pragma(#x)
      #define UNR(n) STR(GCC unroll n)
      #define B _mm256_set1_ps
      #define FMA _mm256_fmadd_ps
      #define FNMA _mm256_fnmadd_ps
      typedef __m256 V;
      typedef struct { V x, y, z, m; } P;
      typedef struct { V x, y, z; } A;

      /* -(2/3) * s^(-3/2) */
      INL V weight(V s, int exact) {
          if (exact) return B(-2.0f / 3.0f) / (s * _mm256_sqrt_ps(s));
          V r = _mm256_rsqrt_ps(s), q = r * r;
          return (q * r) * FMA(s, q, B(-1.66666675f));
      }
      INL P body(const P *p, int k) {
          return (P){B(p->x[k]), B(p->y[k]), B(p->z[k]), B(p->m[k])};
      }
      INL A diff(P j, P i) { return (A){j.x - i.x, j.y - i.y, j.z - i.z}; }
      INL V dist(A d, V e) { return FMA(d.z, d.z, FMA(d.y, d.y, FMA(d.x, d.x, e))); }
      INL void add(A *s, A d, V w) {
          s->x = FMA(d.x, w, s->x); s->y = FMA(d.y, w, s->y); s->z = FMA(d.z, w, s->z);
      }
      INL void sub(A *s, A d, V w) {
          s->x = FNMA(d.x, w, s->x); s->y = FNMA(d.y, w, s->y); s->z = FNMA(d.z, w, s->z);
      }
      INL void finish(A *a, int k, A s) {
          V u = _mm256_hadd_ps(_mm256_hadd_ps(s.x, s.y), _mm256_hadd_ps(s.z, s.z));
          __m128 r = _mm256_castps256_ps128(u) + _mm256_extractf128_ps(u, 1);
          a->x[k] += r[0]; a->y[k] += r[1]; a->z[k] += r[2];
      }

      /* Eight bodies (pi) against c >= 1 vectors of other bodies (p). */
      static void strip(const P *pi, A *restrict ai, const P *p, A *restrict a, int c, V e) {
      #if MODE == 0
          /* Two rows; the weights are computed one step ahead. */
          for (int k = 0; k < 8; k += 2) {
              P b0 = body(pi, k), b1 = body(pi, k + 1);
              A s0 = {0}, s1 = {0};
              V w0 = weight(dist(diff(p[0], b0), e), MIX > 0);
              V w1 = weight(dist(diff(p[0], b1), e), MIX > 1);
              V q0 = dist(diff(p[1], b0), e), q1 = dist(diff(p[1], b1), e);
              UNR(UNROLL)
              for (int j = 0; j < c; j++) {
                  A t = a[j], d = diff(p[j], b0);
                  add(&s0, d, w0 * p[j].m); sub(&t, d, w0 * b0.m);
                  w0 = weight(q0, MIX > 0);
                  d = diff(p[j], b1);
                  add(&s1, d, w1 * p[j].m); sub(&t, d, w1 * b1.m);
                  w1 = weight(q1, MIX > 1);
                  a[j] = t;
                  q0 = dist(diff(p[j + 2], b0), e);
                  q1 = dist(diff(p[j + 2], b1), e);
                  __asm__("" : "+r"(p));
              }
              finish(ai, k, s0); finish(ai, k + 1, s1);
          }
      #elif MODE == 1
          /* The next row's weights are computed while this row is accumulated. */
          V w[TILE / 8];
          P b = body(pi, 0);
          for (int j = 0; j < c; j++) w[j] = weight(dist(diff(p[j], b), e), 0);
          for (int k = 0; k < 7; k++) {
              P nb = body(pi, k + 1);
              A s = {0};
      #define STEP(J, EX) { \
              P v = p[J]; V u = w[J]; \
              V q = dist(diff(v, nb), e); \
              A d = diff(v, b); \
              add(&s, d, u * v.m); sub(a + (J), d, u * b.m); \
              w[J] = weight(q, EX); }
              long j = 0;
              UNR(UNROLL)
              for (; j + 1 < c; j += 2) { STEP(j, MIX > 0) STEP(j + 1, MIX > 1) }
              if (j < c) STEP(j, 0)
              finish(ai, k, s);
              b = nb;
          }
          A s = {0};
          for (int j = 0; j < c; j++) {
              A d = diff(p[j], b);
              V u = w[j];
              add(&s, d, u * p[j].m); sub(a + j, d, u * b.m);
          }
          finish(ai, 7, s);
      #else
          /* Two rows, two passes. */
          V w[TILE / 8][2];
          for (int k = 0; k < 8; k += 2) {
              P b0 = body(pi, k), b1 = body(pi, k + 1);
              V q0 = dist(diff(p[0], b0), e), q1 = dist(diff(p[0], b1), e);
              UNR(UNROLL)
              for (int j = 0; j < c; j++) {
                  w[j][0] = weight(q0, MIX > 0);
                  w[j][1] = weight(q1, MIX > 1);
                  q0 = dist(diff(p[j + 1], b0), e);
                  q1 = dist(diff(p[j + 1], b1), e);
              }
              A s0 = {0}, s1 = {0};
              UNR(UNROLL)
              for (int j = 0; j < c; j++) {
                  A t = a[j], d = diff(p[j], b0);
                  add(&s0, d, w[j][0] * p[j].m); sub(&t, d, w[j][0] * b0.m);
                  d = diff(p[j], b1);
                  add(&s1, d, w[j][1] * p[j].m); sub(&t, d, w[j][1] * b1.m);
                  a[j] = t;
              }
              finish(ai, k, s0); finish(ai, k + 1, s1);
          }
      #endif
      }

      void nbody(float *ax, float *ay, float *az, const float *x, const float *y, const float *z, const float *mass, int n,
                 float softening) {
          int ok = n >= 96 && softening >= 1e-12f && softening <= 1e12f;
          if (ok)
              for (int i = 0; i < n; i++) {
                  float m = fabsf(mass[i]);
                  ok &= (fabsf(x[i]) <= 1e7f) & (fabsf(y[i]) <= 1e7f) & (fabsf(z[i]) <= 1e7f) &
                        (m <= 1e15f) & ((m >= 1e-14f) | (m == 0));
              }
          int nv = (n + 7) / 8, mt = omp_get_max_threads();
          if (mt > nv) mt = nv;
          size_t stride = ((size_t)nv + 9) & ~(size_t)1;
          char *mem = ok ? malloc((nv + 2) * sizeof(P) + mt * stride * sizeof(A) + 64) : 0;
          if (!mem) {
      #pragma omp parallel for if (n >= 96)
              for (int i = 0; i < n; i++) {
                  float sx = 0, sy = 0, sz = 0;
                  for (int j = 0; j < n; j++) {
                      float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
                      float squared = dx * dx + dy * dy + dz * dz + softening;
                      float pull = mass[j] / (squared * sqrtf(squared));
                      sx += pull * dx; sy += pull * dy; sz += pull * dz;
                  }
                  ax[i] = sx; ay[i] = sy; az[i] = sz;
              }
              return;
          }
          P *p = (P *)(mem + (-(size_t)mem & 63));
          A *all = (A *)(p + nv + 2);
          int full = n / 8, used = 1;
          for (int g = 0; g < full; g++)
              p[g] = (P){_mm256_loadu_ps(x + 8 * g), _mm256_loadu_ps(y + 8 * g),
                         _mm256_loadu_ps(z + 8 * g), _mm256_loadu_ps(mass + 8 * g)};
          memset(p + full, 0, (nv + 2 - full) * sizeof(P));
          for (int i = full * 8; i < n; i++) {
              p[full].x[i & 7] = x[i]; p[full].y[i & 7] = y[i];
              p[full].z[i & 7] = z[i]; p[full].m[i & 7] = mass[i];
          }
      #pragma omp parallel num_threads(mt)
          {
              int t = omp_get_thread_num(), nt = omp_get_num_threads();
              if (t == 0) used = nt;
              A *a = all + t * stride;
              V e = B(softening);
              memset(a, 0, nv * sizeof(A));
              for (int g = t; g < nv; g += nt) {
                  A s = {0};
                  for (int k = 0; k < 8; k++) {
                      P b = body(p + g, k);
                      A d = diff(b, p[g]);
                      add(&s, d, weight(dist(d, e), 1) * b.m);
                  }
                  a[g] = s;
              }
              for (int lo = 0; lo < nv; lo += TILE / 8) {
                  int hi = lo + TILE / 8 < nv ? lo + TILE / 8 : nv;
                  for (int g = t; g < hi - 1; g += nt) {
                      int j = g + 1 > lo ? g + 1 : lo;
                      strip(p + g, a + g, p + j, a + j, hi - j, e);
                  }
              }
          }
          for (int g = 0; g < nv; g++) {
              A s = {0};
              for (int t = 0; t < used; t++) add(&s, all[t * stride + g], B(-1.5f));
              if (g < full) {
                  _mm256_storeu_ps(ax + 8 * g, s.x);
                  _mm256_storeu_ps(ay + 8 * g, s.y);
                  _mm256_storeu_ps(az + 8 * g, s.z);
              } else
                  for (int i = 8 * g; i < n; i++) {
                      ax[i] = s.x[i & 7]; ay[i] = s.y[i & 7]; az[i] = s.z[i & 7];
                  }
          }
          free(mem);
      }
      ```

      It takes 0.521 ms. Touching each argument once in that time is 0.11 GB/s; a plain copy of as much data reaches 20.9 GB/s here.

      The best time in ms at each value of each knob:
      - TILE: 512 -> 0.562, 1024 -> 0.521
      - MODE: 0 -> 0.537, 1 -> 0.655, 2 -> 0.521
      - MIX: 0 -> 0.521, 1 -> 0.537, 2 -> 0.669
      - UNROLL: 1 -> 0.562, 2 -> 0.521

      The compiler's remarks:
      line 137: loop vectorized using 32 byte vectors
      line 203: loop vectorized using 32 byte vectors

      ## Tried so far

      ### one_prompt-1, from original
      I compute each pair only once (Newton's third law) in L1-tiled, software-pipelined AVX2 code that mixes refined rsqrt with sqrt/divide and uses per-thread accumulators, with a plain fallback for small sizes and extreme data.
      Outcome: 36 configurations, best 0.521 ms, 23.40x (21.55 to 25.41) against original: confirmed

      ### one_prompt-2, from one_prompt-1
      I added new software pipelines (a deeper weight pass, cached differences, weights overlapped with accumulation, and fused single-row loops), with optional pressure-aware instruction scheduling and larger tiles; none of this has been compiled or timed.
      Outcome: 40 configurations, best 0.631 ms, 1.03x (0.98 to 1.09) against one_prompt-1: no confirmed gain


      ## Task

      Write the fastest version that you can. If an earlier attempt was rejected, mend it or take another way.

      ## Rules

      - Keep the entry point `void nbody(float *ax, float *ay, float *az, const float *x, const float *y, const float *z, const float *mass, int n, float softening)`, and give one complete source file.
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
    I replaced the two passes with one four-stage pipeline whose instruction order is pinned by inline assembly and sized to fit 16 registers, working on interleaved per-thread data with a finer rsqrt/divider mix and optional dynamic load balancing (not compiled or timed).

    ```c
    #include <math.h>
    #include <stdlib.h>
    #include <string.h>
    #include <immintrin.h>
    #include <omp.h>

    #ifndef TILE
    #define TILE 1024
    #endif
    #ifndef MASK
    #define MASK 5
    #endif
    #ifndef CACHE
    #define CACHE 0
    #endif
    #ifndef DYN
    #define DYN 0
    #endif

    #define INL static inline __attribute__((always_inline))
    #define B _mm256_set1_ps
    #define FMA _mm256_fmadd_ps
    typedef __m256 V;
    typedef struct { V x, y, z, m, ax, ay, az; } P;

    #define ASM __asm__ volatile
    #define SUBM(o, a, b) ASM("vsubps %2,%1,%0" : "=x"(o) : "x"(a), "m"(b))
    #define MULM(o, a, b) ASM("vmulps %2,%1,%0" : "=x"(o) : "x"(a), "m"(b))
    #define MUL(o, a, b) ASM("vmulps %2,%1,%0" : "=x"(o) : "x"(a), "x"(b))
    #define ACC(o, a, b) ASM("vfmadd231ps %2,%1,%0" : "+x"(o) : "x"(a), "x"(b))
    #define LD(o, a) ASM("vmovaps %1,%0" : "=x"(o) : "m"(a))
    #define ST(o, a) ASM("vmovaps %1,%0" : "=m"(o) : "x"(a))
    #define EX(K) ((MASK >> ((K) & 3)) & 1)

    /* Stage A: softened squared distance. */
    #define SA(K, S) { V d_; \
        SUBM(S, bx, p[K].x); \
        if (CACHE) ST(ring[(K) & 3][0], S); \
        ASM("vfmadd213ps %1,%0,%0" : "+x"(S) : "x"(e)); \
        SUBM(d_, by, p[K].y); \
        if (CACHE) ST(ring[(K) & 3][1], d_); \
        ACC(S, d_, d_); \
        SUBM(d_, bz, p[K].z); \
        if (CACHE) ST(ring[(K) & 3][2], d_); \
        ACC(S, d_, d_); }

    /* Stage B: root or reciprocal root. */
    #define SB(K, S) { \
        if (EX(K)) ASM("vsqrtps %1,%0" : "=x"(r) : "x"(S)); \
        else ASM("vrsqrtps %1,%0" : "=x"(r) : "x"(S)); }

    /* Stage C: w = -(2/3) * S^(-3/2). */
    #define SC(K, S) { V q_; \
        if (EX(K)) { \
            MUL(q_, S, r); \
            LD(w, cst[0]); \
            ASM("vdivps %1,%0,%0" : "+x"(w) : "x"(q_)); \
        } else { \
            MUL(q_, r, r); \
            ASM("vfmadd213ps %2,%1,%0" : "+x"(S) : "x"(q_), "m"(cst[1])); \
            MUL(q_, q_, r); \
            MUL(w, q_, S); \
        } }

    /* Stage D: accumulate on both sides. */
    #define COMP(K, I, BC, PC, AC, SUM) { V d_; \
        if (CACHE) LD(d_, ring[(K) & 3][I]); else SUBM(d_, BC, p[K].PC); \
        ACC(SUM, d_, wi); \
        ASM("vfnmadd213ps %2,%1,%0" : "+x"(d_) : "x"(wj), "m"(p[K].AC)); \
        ST(p[K].AC, d_); }
    #define SD(K) { V wi, wj; \
        MULM(wi, w, p[K].m); \
        MUL(wj, w, bm); \
        COMP(K, 0, bx, x, ax, sx) \
        COMP(K, 1, by, y, ay, sy) \
        COMP(K, 2, bz, z, az, sz) }

    #define STEP(K, S, T) { SD(K) SC(K + 1, S) SB(K + 2, T) SA(K + 3, S) }

    static const V cst[2] = {
        {-2.0f / 3, -2.0f / 3, -2.0f / 3, -2.0f / 3, -2.0f / 3, -2.0f / 3, -2.0f / 3, -2.0f / 3},
        {-1.66666675f, -1.66666675f, -1.66666675f, -1.66666675f,
         -1.66666675f, -1.66666675f, -1.66666675f, -1.66666675f}};

    /* Eight bodies (pi) against c >= 1 vectors; reads up to three vectors ahead. */
    static __attribute__((noinline)) void strip(P *pi, P *first, int c, float soft) {
        V ring[4][3];
        V out[3][8];
        V e = B(soft);
        P *end = first + (c & ~3);
        int rem = c & 3;
        for (int k = 0; k < 8; k++) {
            P *p = first;
            __asm__ volatile("" : "+r"(p));
            V bx = B(pi->x[k]), by = B(pi->y[k]), bz = B(pi->z[k]), bm = B(pi->m[k]);
            V sx = _mm256_setzero_ps(), sy = sx, sz = sx;
            V s0, s1, r, w;
            SA(0, s0)
            SA(1, s1)
            SB(0, s0)
            SC(0, s0)
            SB(1, s1)
            SA(2, s0)
            while (p != end) {
                STEP(0, s1, s0)
                STEP(1, s0, s1)
                STEP(2, s1, s0)
                STEP(3, s0, s1)
                p += 4;
                __asm__ volatile("" : "+r"(p));
            }
            if (rem) {
                SD(0)
                if (rem > 1) {
                    SC(1, s1)
                    SB(2, s0)
                    SD(1)
                    if (rem > 2) {
                        SC(2, s0)
                        SD(2)
                    }
                }
            }
            out[0][k] = sx; out[1][k] = sy; out[2][k] = sz;
        }
        V res[3];
        for (int i = 0; i < 3; i++) {
            V *o = out[i];
            V u = _mm256_hadd_ps(_mm256_hadd_ps(o[0], o[1]), _mm256_hadd_ps(o[2], o[3]));
            V v = _mm256_hadd_ps(_mm256_hadd_ps(o[4], o[5]), _mm256_hadd_ps(o[6], o[7]));
            res[i] = _mm256_permute2f128_ps(u, v, 0x21) + _mm256_blend_ps(u, v, 0xF0);
        }
        pi->ax += res[0]; pi->ay += res[1]; pi->az += res[2];
    }

    INL void diagonal(P *p, float soft) {
        V sx = p->ax, sy = p->ay, sz = p->az, e = B(soft);
        for (int k = 0; k < 8; k++) {
            V dx = p->x - B(p->x[k]), dy = p->y - B(p->y[k]), dz = p->z - B(p->z[k]);
            V s = FMA(dz, dz, FMA(dy, dy, FMA(dx, dx, e)));
            V w = B(-2.0f / 3) / (s * _mm256_sqrt_ps(s)) * B(p->m[k]);
            sx = FMA(dx, w, sx); sy = FMA(dy, w, sy); sz = FMA(dz, w, sz);
        }
        p->ax = sx; p->ay = sy; p->az = sz;
    }

    void nbody(float *ax, float *ay, float *az, const float *x, const float *y, const float *z, const float *mass, int n,
               float softening) {
        int ok = n >= 96 && softening >= 1e-12f && softening <= 1e12f;
        if (ok)
            for (int i = 0; i < n; i++) {
                float m = fabsf(mass[i]);
                ok &= (fabsf(x[i]) <= 1e7f) & (fabsf(y[i]) <= 1e7f) & (fabsf(z[i]) <= 1e7f) &
                      (m <= 1e15f) & ((m >= 1e-14f) | (m == 0));
            }
        int nv = (n + 7) / 8, mt = omp_get_max_threads();
        if (mt > nv) mt = nv;
        size_t stride = ((size_t)nv + 21) & ~(size_t)1;
        char *mem = ok ? malloc(mt * stride * sizeof(P) + 64) : 0;
        if (!mem) {
    #pragma omp parallel for if (n >= 96)
            for (int i = 0; i < n; i++) {
                float sx = 0, sy = 0, sz = 0;
                for (int j = 0; j < n; j++) {
                    float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
                    float squared = dx * dx + dy * dy + dz * dz + softening;
                    float pull = mass[j] / (squared * sqrtf(squared));
                    sx += pull * dx; sy += pull * dy; sz += pull * dz;
                }
                ax[i] = sx; ay[i] = sy; az[i] = sz;
            }
            return;
        }
        P *all = (P *)(mem + (-(size_t)mem & 63));
        int full = n / 8, used = 1;
    #pragma omp parallel num_threads(mt)
        {
            int t = omp_get_thread_num(), nt = omp_get_num_threads();
            if (t == 0) used = nt;
            P *p = all + t * stride;
            V zero = _mm256_setzero_ps();
            for (int g = 0; g < full; g++) {
                p[g].x = _mm256_loadu_ps(x + 8 * g);
                p[g].y = _mm256_loadu_ps(y + 8 * g);
                p[g].z = _mm256_loadu_ps(z + 8 * g);
                p[g].m = _mm256_loadu_ps(mass + 8 * g);
                p[g].ax = zero; p[g].ay = zero; p[g].az = zero;
            }
            memset(p + full, 0, (nv + 4 - full) * sizeof(P));
            for (int i = full * 8; i < n; i++) {
                p[full].x[i & 7] = x[i]; p[full].y[i & 7] = y[i];
                p[full].z[i & 7] = z[i]; p[full].m[i & 7] = mass[i];
            }
            for (int lo = 0; lo < nv; lo += TILE / 8) {
                int hi = lo + TILE / 8 < nv ? lo + TILE / 8 : nv;
    #if DYN
    #pragma omp for schedule(dynamic, 2) nowait
    #else
    #pragma omp for schedule(static, 1) nowait
    #endif
                for (int g = 0; g < hi; g++) {
                    int j = lo;
                    if (g >= lo) {
                        diagonal(p + g, softening);
                        j = g + 1;
                    }
                    if (j < hi) strip(p + g, p + j, hi - j, softening);
                }
            }
        }
        for (int g = 0; g < nv; g++) {
            V sx = all[g].ax, sy = all[g].ay, sz = all[g].az;
            for (int t = 1; t < used; t++) {
                const P *q = all + t * stride + g;
                sx += q->ax; sy += q->ay; sz += q->az;
            }
            sx *= B(1.5f); sy *= B(1.5f); sz *= B(1.5f);
            if (g < full) {
                _mm256_storeu_ps(ax + 8 * g, sx);
                _mm256_storeu_ps(ay + 8 * g, sy);
                _mm256_storeu_ps(az + 8 * g, sz);
            } else
                for (int i = 8 * g; i < n; i++) {
                    ax[i] = sx[i & 7]; ay[i] = sy[i & 7]; az[i] = sz[i & 7];
                }
        }
        free(mem);
    }
    ```

    ```json
    {"knobs": {"TILE": [704, 1024, 2048], "MASK": [0, 5, 14, 15], "CACHE": [0, 1], "DYN": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 214.40284978399995
