// A filter of 48 taps, in tiles that the compiler unrolls whole. Building it takes far longer than running it.
#ifndef TILE
#define TILE 1
#endif
#ifndef TAPS_AT_ONCE
#define TAPS_AT_ONCE 1
#endif
#ifndef SUMS
#define SUMS 1
#endif

void filter(float *restrict out, const float *restrict x, const float *restrict taps, int n) {
    int first = 0;
    for (; first + TILE <= n; first += TILE) {
        float sums[SUMS][TILE] = {{0}};
        for (int start = 0; start < 48; start += TAPS_AT_ONCE)
#pragma GCC unroll 48
            for (int tap = 0; tap < TAPS_AT_ONCE; tap++)
#pragma GCC unroll 64
                for (int i = 0; i < TILE; i++) sums[tap % SUMS][i] += taps[start + tap] * x[first + i + start + tap];
        for (int i = 0; i < TILE; i++) {
            out[first + i] = sums[0][i];
            for (int part = 1; part < SUMS; part++) out[first + i] += sums[part][i];
        }
    }
    for (; first < n; first++) {
        out[first] = 0;
        for (int tap = 0; tap < 48; tap++) out[first] += taps[tap] * x[first + tap];
    }
}
