// Gets each twiddle from the last by a float multiplication, so they drift on long inputs.
// Found as: wrong_output
#include <complex.h>
#include <math.h>
#include <stdlib.h>

static float complex *make_twiddles(int n) {
    float complex *twiddles = malloc(sizeof *twiddles * (n / 2 + 1));
    double angle = -6.283185307179586 / n;
    float complex step = cos(angle) + sin(angle) * I;
    twiddles[0] = 1;
    for (int k = 1; k < n / 2; k++) twiddles[k] = twiddles[k - 1] * step;
    return twiddles;
}

static void reverse_bits(float complex *x, int n) {
    for (int i = 1, j = 0; i < n; i++) {
        int bit = n / 2;
        for (; j & bit; bit /= 2) j ^= bit;
        j ^= bit;
        if (i < j) {
            float complex held = x[i];
            x[i] = x[j];
            x[j] = held;
        }
    }
}

void fft(float complex *x, int n) {
    float complex *twiddles = make_twiddles(n);
    reverse_bits(x, n);
    for (int half = 1; half < n; half *= 2) {
        int stride = n / (2 * half);
        for (int start = 0; start < n; start += 2 * half)
            for (int k = 0; k < half; k++) {
                float complex a = x[start + k], b = x[start + half + k] * twiddles[k * stride];
                x[start + k] = a + b;
                x[start + half + k] = a - b;
            }
    }
    free(twiddles);
}
