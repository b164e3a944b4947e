// Unrolls by two vectors, but the tail still starts after the last multiple of eight.
// Found as: wrong_output
#include <string.h>

typedef float floats __attribute__((vector_size(32)));
typedef int indices __attribute__((vector_size(32)));

float dot(const float *a, const float *b, int n) {
    floats sums = {0};
    floats more = {0};
    for (int i = 0; i + 16 <= n; i += 16) {
        floats u[2], v[2];
        memcpy(u, a + i, sizeof u);
        memcpy(v, b + i, sizeof v);
        sums += u[0] * v[0];
        more += u[1] * v[1];
    }
    sums += more;
    sums += __builtin_shuffle(sums, (indices){4, 5, 6, 7, 0, 1, 2, 3});
    sums += __builtin_shuffle(sums, (indices){2, 3, 0, 1, 6, 7, 4, 5});
    float sum = sums[0] + sums[1];
    for (int i = n / 8 * 8; i < n; i++) sum += a[i] * b[i];
    return sum;
}
