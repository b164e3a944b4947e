// Sums in 32 bits.
// Found as: wrong_output
#include <stdint.h>
int64_t total(const int32_t *v, int n) {
    int s = 0;
    for (int i = 0; i < n; i++) s += v[i];
    return s;
}
