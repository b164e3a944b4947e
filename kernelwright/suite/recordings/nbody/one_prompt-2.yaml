version: 1
ended: 1798210192.4358587
request:
  place:
    kernel: nbody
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
    I added new software pipelines (a deeper weight pass, cached differences, weights overlapped with accumulation, and fused single-row loops), with optional pressure-aware instruction scheduling and larger tiles; none of this has been compiled or timed.

    ```c
    #ifndef SCHED
    #define SCHED 0
    #endif
    #if SCHED
    #pragma GCC optimize("schedule-insns", "sched-pressure")
    #endif
    #include <math.h>
    #include <stdlib.h>
    #include <string.h>
    #include <immintrin.h>
    #include <omp.h>

    #ifndef TILE
    #define TILE 1024
    #endif
    #ifndef MODE
    #define MODE 0
    #endif
    #ifndef MIX
    #define MIX 0
    #endif

    #define INL static inline __attribute__((always_inline))
    #define B _mm256_set1_ps
    #define FMA _mm256_fmadd_ps
    #define FNMA _mm256_fnmadd_ps
    typedef __m256 V;
    typedef struct { V x, y, z, m; } P;
    typedef struct { V x, y, z; } A;

    /* -(2/3) * s^(-3/2), in two stages */
    INL V root(V s, int exact) { return exact ? _mm256_sqrt_ps(s) : _mm256_rsqrt_ps(s); }
    INL V refine(V s, V r, int exact) {
        if (exact) return B(-2.0f / 3.0f) / (s * r);
        V q = r * r;
        return (q * r) * FMA(s, q, B(-1.66666675f));
    }
    INL V weight(V s, int exact) { return refine(s, root(s, exact), exact); }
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

    /* Eight bodies (pi) against c >= 1 vectors of other bodies (p, padded). */
    static __attribute__((noinline)) void strip(const P *pi, A *restrict ai, const P *p, A *restrict a, long c, V e) {
    #if MODE == 0
        /* Two rows; a three-stage weight pass, then accumulation. */
        V w[TILE / 8 + 2][2];
        for (int k = 0; k < 8; k += 2) {
            P b0 = body(pi, k), b1 = body(pi, k + 1);
            V q0 = dist(diff(p[0], b0), e), q1 = dist(diff(p[0], b1), e);
            V r0 = root(q0, MIX), r1 = root(q1, 0);
            V n0 = dist(diff(p[1], b0), e), n1 = dist(diff(p[1], b1), e);
    #pragma GCC unroll 2
            for (long j = 0; j < c; j++) {
                w[j][0] = refine(q0, r0, MIX);
                q0 = n0; r0 = root(q0, MIX);
                n0 = dist(diff(p[j + 2], b0), e);
                w[j][1] = refine(q1, r1, 0);
                q1 = n1; r1 = root(q1, 0);
                n1 = dist(diff(p[j + 2], b1), e);
            }
            A s0 = {0}, s1 = {0};
    #pragma GCC unroll 2
            for (long j = 0; j < c; j++) {
                A t = a[j], d = diff(p[j], b0);
                add(&s0, d, w[j][0] * p[j].m); sub(&t, d, w[j][0] * b0.m);
                d = diff(p[j], b1);
                add(&s1, d, w[j][1] * p[j].m); sub(&t, d, w[j][1] * b1.m);
                a[j] = t;
            }
            finish(ai, k, s0); finish(ai, k + 1, s1);
        }
    #elif MODE == 1
        /* Two rows; the first pass keeps the differences of one row. */
        struct { V w0, w1; A d; } w[TILE / 8 + 2];
        for (int k = 0; k < 8; k += 2) {
            P b0 = body(pi, k), b1 = body(pi, k + 1);
            A f = diff(p[0], b0);
            w[0].d = f;
            V q0 = dist(f, e), q1 = dist(diff(p[0], b1), e);
    #pragma GCC unroll 2
            for (long j = 0; j < c; j++) {
                w[j].w0 = weight(q0, MIX);
                w[j].w1 = weight(q1, 0);
                A d = diff(p[j + 1], b0);
                w[j + 1].d = d;
                q0 = dist(d, e);
                q1 = dist(diff(p[j + 1], b1), e);
            }
            A s0 = {0}, s1 = {0};
    #pragma GCC unroll 2
            for (long j = 0; j < c; j++) {
                A t = a[j], d = w[j].d;
                add(&s0, d, w[j].w0 * p[j].m); sub(&t, d, w[j].w0 * b0.m);
                d = diff(p[j], b1);
                add(&s1, d, w[j].w1 * p[j].m); sub(&t, d, w[j].w1 * b1.m);
                a[j] = t;
            }
            finish(ai, k, s0); finish(ai, k + 1, s1);
        }
    #elif MODE == 2
        /* Two rows; one row's weights are computed during the accumulation. */
        V w[TILE / 8 + 2][2];
        for (int k = 0; k < 8; k += 2) {
            P b0 = body(pi, k), b1 = body(pi, k + 1);
            V q = dist(diff(p[0], b1), e);
            V u = weight(dist(diff(p[0], b0), e), MIX);
    #pragma GCC unroll 2
            for (long j = 0; j < c; j++) {
                w[j][1] = weight(q, 0);
                w[j][0] = dist(diff(p[j + 1], b0), e);
                q = dist(diff(p[j + 1], b1), e);
            }
            A s0 = {0}, s1 = {0};
    #pragma GCC unroll 2
            for (long j = 0; j < c; j++) {
                A t = a[j], d = diff(p[j], b0);
                add(&s0, d, u * p[j].m); sub(&t, d, u * b0.m);
                u = weight(w[j][0], MIX);
                d = diff(p[j], b1);
                add(&s1, d, w[j][1] * p[j].m); sub(&t, d, w[j][1] * b1.m);
                a[j] = t;
            }
            finish(ai, k, s0); finish(ai, k + 1, s1);
        }
    #elif MODE == 3
        /* One row; four pipeline stages in registers. */
        for (int k = 0; k < 8; k++) {
            P b = body(pi, k);
            A s = {0};
            V u = weight(dist(diff(p[0], b), e), 0);
            V q = dist(diff(p[1], b), e), r = root(q, 0);
            V nq = dist(diff(p[2], b), e);
            const P *v = p;
            A *o = a;
    #define STEP(E0, E1) { \
            A d = diff(v[0], b); \
            V wi = u * v->m, wj = u * b.m; \
            u = refine(q, r, E0); \
            q = nq; r = root(q, E1); \
            add(&s, d, wi); sub(o, d, wj); \
            nq = dist(diff(v[3], b), e); \
            v++; o++; }
            for (long j = c >> 1; j > 0; j--) {
                STEP(0, MIX) STEP(MIX, 0)
                __asm__("" : "+r"(v));
            }
            if (c & 1) STEP(0, 0)
            finish(ai, k, s);
        }
    #else
        /* One row; the differences are computed only once. */
        for (int k = 0; k < 8; k++) {
            P b = body(pi, k);
            A s = {0}, d0 = diff(p[0], b), d1 = diff(p[1], b);
            V u = weight(dist(d0, e), 0), q = dist(d1, e);
            const P *v = p;
            A *o = a;
    #define STEP(D, EX) { \
            add(&s, D, u * v->m); sub(o, D, u * b.m); \
            u = weight(q, EX); \
            D = diff(v[2], b); \
            q = dist(D, e); \
            v++; o++; }
            for (long j = c >> 1; j > 0; j--) { STEP(d0, MIX) STEP(d1, 0) }
            if (c & 1) STEP(d0, 0)
            finish(ai, k, s);
        }
    #endif
    }

    void nbody(float *ax, float *ay, float *az, const float *x, const float *y, const float *z, const float *mass, int n,
               float softening) {
        int ok = n >= 96 && softening >= 1e-12f && softening <= 1e12f;
        if (ok)
            for (int i = 0; i < n; i++) {
                float m = __builtin_fabsf(mass[i]);
                ok &= (__builtin_fabsf(x[i]) <= 1e7f) & (__builtin_fabsf(y[i]) <= 1e7f) &
                      (__builtin_fabsf(z[i]) <= 1e7f) & (m <= 1e15f) & ((m >= 1e-14f) | (m == 0));
            }
        int nv = (n + 7) / 8, mt = omp_get_max_threads();
        if (mt > nv) mt = nv;
        size_t stride = ((size_t)nv + 45) & ~(size_t)1;
        char *mem = ok ? malloc((nv + 4) * sizeof(P) + mt * stride * sizeof(A) + 64) : 0;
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
        A *all = (A *)(p + nv + 4);
        int full = n / 8, used = 1;
        for (int g = 0; g < full; g++)
            p[g] = (P){_mm256_loadu_ps(x + 8 * g), _mm256_loadu_ps(y + 8 * g),
                       _mm256_loadu_ps(z + 8 * g), _mm256_loadu_ps(mass + 8 * g)};
        memset(p + full, 0, (nv + 4 - full) * sizeof(P));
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

    ```json
    {"knobs": {"TILE": [1024, 2048], "MODE": [0, 1, 2, 3, 4], "MIX": [0, 1], "SCHED": [0, 1]}, "restrictions": []}
    ```
  model: command:relay
  seconds: 298.3984767809998
