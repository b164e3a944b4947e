// half, bfloat16 and their pairs, in software. An operation is done in double and rounded once.
#pragma once

#define KERNELWRIGHT_OPERATORS(define) define(+) define(-) define(*) define(/)
#define KERNELWRIGHT_SCALAR_OPERATOR(op)                                                              \
    friend ShortFloat operator op(ShortFloat a, ShortFloat b) { return double(float(a)) op float(b); } \
    friend ShortFloat &operator op##=(ShortFloat &a, ShortFloat b) { return a = a op b; }
#define KERNELWRIGHT_PAIR_OPERATOR(op)                                           \
    friend Pair operator op(Pair a, Pair b) { return {a.x op b.x, a.y op b.y}; } \
    friend Pair &operator op##=(Pair &a, Pair b) { return a = a op b; }

namespace kernelwright {

template <int fraction_bits> struct ShortFloat {
    unsigned short bits;

    ShortFloat() = default;
    template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
    ShortFloat(T value) : bits(nearest(value)) {}

    operator float() const { return widened(bits); }
    ShortFloat operator-() const { return -widened(bits); }
    KERNELWRIGHT_OPERATORS(KERNELWRIGHT_SCALAR_OPERATOR)

private:
    static constexpr int BIAS = (1 << (14 - fraction_bits)) - 1;
    static constexpr unsigned INFINITE = 0x7fff >> fraction_bits << fraction_bits;

    static double power_of_two(int exponent) { return same_bits<double>(uint64_t(1023 + exponent) << 52); }

    static float widened(unsigned bits) {
        unsigned size = bits & 0x7fff, sign = bits >> 15 << 31;
        if (size >= INFINITE) return same_bits<float>(sign | 0x7f800000 | size << (23 - fraction_bits));
        return same_bits<float>(sign | size << (23 - fraction_bits)) * float(power_of_two(127 - BIAS));
    }

    static unsigned short nearest(double value) {
        if (value != value) return 0x7fff;
        uint64_t wide = same_bits<uint64_t>(value);
        int exponent = max(int(wide >> 52 & 0x7ff) - 1023, 1 - BIAS);
        unsigned sign = wide >> 63 << 15;
        if (exponent > BIAS) return sign | INFINITE;
        // A fraction that rounds up carries into the exponent, as far as infinity.
        unsigned steps = rint(fabs(value) * power_of_two(fraction_bits - exponent));
        return sign | (((exponent + BIAS - 1) << fraction_bits) + steps);
    }
};

template <class T> struct alignas(4) Pair {
    T x, y;

    Pair() = default;
    Pair(T x, T y) : x(x), y(y) {}

    Pair operator-() const { return {-x, -y}; }
    KERNELWRIGHT_OPERATORS(KERNELWRIGHT_PAIR_OPERATOR)
};

}  // namespace kernelwright

#define KERNELWRIGHT_ARITHMETIC(T, name, op)                                                             \
    inline T __h##name(T a, T b) { return a op b; }                                                      \
    inline T __h##name##_rn(T a, T b) { return a op b; }                                                 \
    inline T __h##name##_sat(T a, T b) { return __saturatef(a op b); }                                   \
    inline T##2 __h##name##2(T##2 a, T##2 b) { return a op b; }                                          \
    inline T##2 __h##name##2_rn(T##2 a, T##2 b) { return a op b; }

#define KERNELWRIGHT_COMPARISON(T, name, test)                                                           \
    inline bool __h##name(T left, T right) { float a = left, b = right; return test; }                   \
    inline T##2 __h##name##2(T##2 a, T##2 b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }      \
    inline bool __hb##name##2(T##2 a, T##2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }

#define KERNELWRIGHT_FUNCTION(T, name, formula)                                                          \
    inline T h##name(T value) { double x = float(value); return formula; }                               \
    inline T##2 h2##name(T##2 a) { return {h##name(a.x), h##name(a.y)}; }

// `name` is how CUDA's functions spell the type.
#define KERNELWRIGHT_SHORT_FLOAT(T, name)                                                                \
    KERNELWRIGHT_ARITHMETIC(T, add, +)                                                                   \
    KERNELWRIGHT_ARITHMETIC(T, sub, -)                                                                   \
    KERNELWRIGHT_ARITHMETIC(T, mul, *)                                                                   \
    KERNELWRIGHT_ARITHMETIC(T, div, /)                                                                   \
    KERNELWRIGHT_COMPARISON(T, eq, a == b)                                                               \
    KERNELWRIGHT_COMPARISON(T, ne, a < b || a > b)                                                       \
    KERNELWRIGHT_COMPARISON(T, lt, a < b)                                                                \
    KERNELWRIGHT_COMPARISON(T, le, a <= b)                                                               \
    KERNELWRIGHT_COMPARISON(T, gt, a > b)                                                                \
    KERNELWRIGHT_COMPARISON(T, ge, a >= b)                                                               \
    KERNELWRIGHT_FUNCTION(T, sqrt, sqrt(x))                                                              \
    KERNELWRIGHT_FUNCTION(T, rsqrt, rsqrt(x))                                                            \
    KERNELWRIGHT_FUNCTION(T, rcp, 1 / x)                                                                 \
    KERNELWRIGHT_FUNCTION(T, exp, exp(x))                                                                \
    KERNELWRIGHT_FUNCTION(T, exp2, exp2(x))                                                              \
    KERNELWRIGHT_FUNCTION(T, exp10, exp10(x))                                                            \
    KERNELWRIGHT_FUNCTION(T, log, log(x))                                                                \
    KERNELWRIGHT_FUNCTION(T, log2, log2(x))                                                              \
    KERNELWRIGHT_FUNCTION(T, log10, log10(x))                                                            \
    KERNELWRIGHT_FUNCTION(T, sin, sin(x))                                                                \
    KERNELWRIGHT_FUNCTION(T, cos, cos(x))                                                                \
    KERNELWRIGHT_FUNCTION(T, tanh, tanh(x))                                                              \
    KERNELWRIGHT_FUNCTION(T, floor, floor(x))                                                            \
    KERNELWRIGHT_FUNCTION(T, ceil, ceil(x))                                                              \
    KERNELWRIGHT_FUNCTION(T, rint, rint(x))                                                              \
    KERNELWRIGHT_FUNCTION(T, trunc, trunc(x))                                                            \
    KERNELWRIGHT_TO_INTEGER(__##name##2int, T, int)                                                      \
    KERNELWRIGHT_TO_INTEGER(__##name##2uint, T, unsigned)                                                \
    KERNELWRIGHT_TO_INTEGER(__##name##2short, T, short)                                                  \
    inline T __hneg(T a) { return -a; }                                                                  \
    inline T __habs(T a) { return fabsf(a); }                                                            \
    inline T __hmin(T a, T b) { return fminf(a, b); }                                                    \
    inline T __hmax(T a, T b) { return fmaxf(a, b); }                                                    \
    inline T __hfma(T a, T b, T c) { return double(float(a)) * float(b) + float(c); }                    \
    inline bool __hisnan(T a) { return isnan(float(a)); }                                                \
    inline int __hisinf(T a) { return __builtin_isinf_sign(float(a)); }                                  \
    inline T##2 __hneg2(T##2 a) { return -a; }                                                           \
    inline T##2 __habs2(T##2 a) { return {__habs(a.x), __habs(a.y)}; }                                   \
    inline T##2 __hmin2(T##2 a, T##2 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }                 \
    inline T##2 __hmax2(T##2 a, T##2 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }                 \
    inline T##2 __hfma2(T##2 a, T##2 b, T##2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; } \
    inline T##2 __h2div(T##2 a, T##2 b) { return a / b; }                                                \
    inline T __float2##name(float x) { return x; }                                                       \
    inline T __float2##name##_rn(float x) { return x; }                                                  \
    inline T __double2##name(double x) { return x; }                                                     \
    inline T __int2##name##_rn(int x) { return x; }                                                      \
    inline T __uint2##name##_rn(unsigned x) { return x; }                                                \
    inline T __short2##name##_rn(short x) { return x; }                                                  \
    inline float __##name##2float(T a) { return a; }                                                     \
    inline short __##name##_as_short(T a) { return a.bits; }                                             \
    inline unsigned short __##name##_as_ushort(T a) { return a.bits; }                                   \
    inline T __short_as_##name(short x) { return kernelwright::same_bits<T>(x); }                        \
    inline T __ushort_as_##name(unsigned short x) { return kernelwright::same_bits<T>(x); }              \
    inline T##2 make_##name##2(T x, T y) { return {x, y}; }                                              \
    inline T##2 __halves2##name##2(T x, T y) { return {x, y}; }                                          \
    inline T##2 __##name##2##name##2(T a) { return {a, a}; }                                             \
    inline T##2 __float2##name##2_rn(float x) { return {x, x}; }                                         \
    inline T##2 __floats2##name##2_rn(float x, float y) { return {x, y}; }                               \
    inline T##2 __float22##name##2_rn(float2 a) { return {a.x, a.y}; }                                   \
    inline float2 __##name##22float2(T##2 a) { return {a.x, a.y}; }                                      \
    inline T __low2##name(T##2 a) { return a.x; }                                                        \
    inline T __high2##name(T##2 a) { return a.y; }                                                       \
    inline float __low2float(T##2 a) { return a.x; }                                                     \
    inline float __high2float(T##2 a) { return a.y; }                                                    \
    inline T##2 __low2##name##2(T##2 a) { return {a.x, a.x}; }                                           \
    inline T##2 __high2##name##2(T##2 a) { return {a.y, a.y}; }                                          \
    inline T##2 __lows2##name##2(T##2 a, T##2 b) { return {a.x, b.x}; }                                  \
    inline T##2 __highs2##name##2(T##2 a, T##2 b) { return {a.y, b.y}; }                                 \
    inline T##2 __lowhigh2highlow(T##2 a) { return {a.y, a.x}; }
