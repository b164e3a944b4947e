// With nowait, a thread starts a pass before the others have finished the last one.
// Found as: race|wrong_output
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

void fft(float complex *x, int n) {
    static float complex *twiddles;
    static int table_size;
    if (n != table_size) {
        free(twiddles);
        twiddles = make_twiddles(n);
        table_size = n;
    }
    float complex *spare = calloc(n, sizeof *spare);
#pragma omp parallel if (n >= 4096)
    {
        float complex *from = x, *to = spare;
        for (int stride = 1; stride < n; stride *= 2) {
#pragma omp for schedule(static) nowait
            for (int i = 0; i < n / 2; i++) {
                int base = i & -stride;
                float complex a = from[i], b = from[i + n / 2];
                to[i + base] = a + b;
                to[i + base + stride] = (a - b) * twiddles[base];
            }
            float complex *filled = to;
            to = from;
            from = filled;
        }
#pragma omp single
        if (from != x) memcpy(x, from, sizeof *x * n);
    }
    free(spare);
}
