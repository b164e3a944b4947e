// Recursive decimation in time from a copy of x, with OpenMP tasks for the large halves.
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static float complex *make_twiddles(int n) {
    float complex *twiddles = malloc(sizeof *twiddles * (n / 2 + 1));
    for (int k = 0; k < n / 2; k++) {
        double angle = -6.283185307179586 * k / n;
        twiddles[k] = cos(angle) + sin(angle) * I;
    }
    return twiddles;
}

static void transform(float complex *out, const float complex *in, const float complex *twiddles,
                      int n, int stride) {
    if (n == 2) {
        out[0] = in[0] + in[stride];
        out[1] = in[0] - in[stride];
        return;
    }
    int half = n / 2;
    if (n > 8192) {
#pragma omp task
        transform(out, in, twiddles, half, 2 * stride);
        transform(out + half, in + stride, twiddles, half, 2 * stride);
#pragma omp taskwait
    } else {
        transform(out, in, twiddles, half, 2 * stride);
        transform(out + half, in + stride, twiddles, half, 2 * stride);
    }
    for (int k = 0; k < half; k++) {
        float complex a = out[k], b = out[half + k] * twiddles[k * stride];
        out[k] = a + b;
        out[half + k] = a - b;
    }
}

void fft(float complex *x, int n) {
    if (n < 2) return;
    float complex *twiddles = make_twiddles(n), *copy = malloc(sizeof *copy * n);
    memcpy(copy, x, sizeof *x * n);
#pragma omp parallel if (n > 8192)
#pragma omp single
    transform(x, copy, twiddles, n, 1);
    free(copy);
    free(twiddles);
}
