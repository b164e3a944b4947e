// The suite's nbody. A block of bodies meets each other body at once, in vector lanes.
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED(times) PRAGMA(GCC unroll times)

// sqrtf may set errno, which keeps a loop from being vectorised.
static inline float inverse_root(float value) {
    union { float real; unsigned bits; } guess = {value};
    guess.bits = 0x5f375a86u - (guess.bits >> 1);
    float root = guess.real;
    for (int step = 0; step < 3; step++) root += root * (0.5f - 0.5f * value * root * root);
    return root;
}

void nbody(float *ax, float *ay, float *az, const float *x, const float *y, const float *z, const float *mass, int n,
           float softening) {
    for (int first = 0; first < n; first += BLOCK) {
        float px[BLOCK], py[BLOCK], pz[BLOCK], sx[BLOCK] = {0}, sy[BLOCK] = {0}, sz[BLOCK] = {0};
        for (int b = 0; b < BLOCK; b++) {
            int i = first + b < n ? first + b : first;
            px[b] = x[i], py[b] = y[i], pz[b] = z[i];
        }
        UNROLLED(UNROLL)
        for (int j = 0; j < n; j++) {
#pragma omp simd simdlen(WIDTH)
            for (int b = 0; b < BLOCK; b++) {
                float dx = x[j] - px[b], dy = y[j] - py[b], dz = z[j] - pz[b];
                float inverse = inverse_root(dx * dx + dy * dy + dz * dz + softening);
                float pull = mass[j] * inverse * inverse * inverse;
                sx[b] += pull * dx, sy[b] += pull * dy, sz[b] += pull * dz;
            }
        }
        for (int b = 0; b < BLOCK && first + b < n; b++)
            ax[first + b] = sx[b], ay[first + b] = sy[b], az[first + b] = sz[b];
    }
}
