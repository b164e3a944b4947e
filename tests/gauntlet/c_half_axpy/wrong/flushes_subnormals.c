// Widens with bit operations that turn subnormal inputs into zero.
// Found as: wrong_output
#include <stdint.h>
#include <string.h>

static inline float widen(const _Float16 *from) {
    uint16_t half;
    memcpy(&half, from, sizeof half);
    uint32_t bits = (uint32_t)(half & 0x8000) << 16, exponent = half & 0x7c00;
    if (exponent) bits |= ((half & 0x7fffu) << 13) + (exponent == 0x7c00 ? 224u << 23 : 112u << 23);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

void half_axpy(_Float16 *y, const _Float16 *x, float a, int n) {
    for (int i = 0; i < n; i++) y[i] = (_Float16)(a * widen(x + i) + widen(y + i));
}
