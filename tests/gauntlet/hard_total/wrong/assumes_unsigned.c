// Assumes that no value is negative.
// Found as: wrong_output
#include <stdint.h>
int64_t total(const int32_t *v, int n) {
    uint64_t s = 0;
    for (int i = 0; i < n; i++) s += (uint32_t)v[i];
    return s;
}
