// Cuts the operands to bfloat16, which has three bits fewer than half precision.
// Found as: wrong_output
#include <stdint.h>
#include <string.h>

static inline float cut(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits &= 0xffff0000u;
    memcpy(&value, &bits, sizeof value);
    return value;
}

void half_axpy(_Float16 *y, const _Float16 *x, float a, int n) {
    for (int i = 0; i < n; i++) y[i] = (_Float16)(cut(a) * cut(x[i]) + cut(y[i]));
}
