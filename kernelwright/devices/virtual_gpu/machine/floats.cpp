#include "floats.h"

#include <fenv.h>

namespace kernelwright {
namespace {

struct Layout {
    int exponent_bits, fraction_bits, padding = 0;

    constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
    constexpr u64 sign() const { return 1ull << (exponent_bits + fraction_bits); }
    constexpr u64 infinity() const { return sign() - (1ull << fraction_bits); }
};

constexpr Layout LAYOUTS[] = {{5, 10}, {8, 7}, {8, 23}, {11, 52}, {8, 10, 13}, {4, 3}, {5, 2}};
constexpr f64 NOT_A_NUMBER = __builtin_nan(""), INFINITE = __builtin_inf();

u64 bits_of(f64 value) { return __builtin_bit_cast(u64, value); }
f64 double_of(u64 bits) { return __builtin_bit_cast(f64, bits); }
f64 power_of_two(int exponent) { return double_of(u64(exponent + 1023) << 52); }

// E4M3 has no infinity, and uses those bits for larger numbers.
u64 largest_finite(Format format) { return format == E4M3 ? 0x7e : LAYOUTS[format].infinity() - 1; }

bool rounds_away(u32 mode, bool is_negative, bool is_odd, u64 rest) {
    constexpr u64 HALF = 1ull << 63;
    switch (mode & ROUNDING) {
    case RZ: return false;
    case RM: return rest && is_negative;
    case RP: return rest && !is_negative;
    case RNA: return rest >= HALF;
    default: return rest > HALF || (rest == HALF && is_odd);
    }
}

// The bits of significand * 2^exponent, which is not zero.
u64 rounded(Format format, u32 mode, bool is_negative, u64 significand, int exponent) {
    const Layout &layout = LAYOUTS[format];
    int spare = __builtin_clzll(significand), biased = exponent + 63 - spare + layout.bias();
    significand <<= spare;
    int dropped = 63 - layout.fraction_bits + (biased < 1 ? 1 - biased : 0);
    u64 kept = dropped < 64 ? significand >> dropped : 0;
    u64 rest = dropped < 64 ? significand << (64 - dropped) : dropped == 64 ? significand : 1;
    // A normal number's leading bit adds the last one to its exponent, and so does a carry.
    u64 bits = (u64(biased < 1 ? 0 : biased - 1) << layout.fraction_bits) + kept;
    bits += rounds_away(mode, is_negative, kept & 1, rest);
    if (bits > largest_finite(format))
        bits = largest_finite(format) + (!(mode & SATFINITE) && rounds_away(mode, is_negative, true, ~0ull));
    if (mode & FTZ && !(bits >> layout.fraction_bits)) bits = 0;
    return (is_negative ? bits | layout.sign() : bits) << layout.padding;
}

// An inexact sum is made odd, so that rounding it again, to a shorter format, is as good as rounding once.
f64 sticky_sum(f64 a, f64 b, u32 mode) {
    f64 sum = a + b, part = sum - a, error = (a - (sum - part)) + (b - part);
    if (sum == 0 && (mode & ROUNDING) == RM) return -(-a - b);
    if (error == 0 || error != error || bits_of(sum) & 1) return sum;
    return double_of(bits_of(sum) + ((error > 0) == (sum > 0) ? 1 : -1));
}

template <class T> T extreme(Operation operation, T a, T b) {
    if (a != a || b != b) return a != a ? b : a;
    bool is_less = a == b ? __builtin_signbit(a) : a < b;
    return is_less == (operation == MIN) ? a : b;
}

// The processor rounds doubles for us.
f64 directed(Operation operation, u32 mode, volatile f64 a, volatile f64 b, volatile f64 c) {
    constexpr int DIRECTIONS[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    fesetround(DIRECTIONS[mode & 3]);
    volatile f64 result = operation == ADD   ? a + b
                          : operation == SUB ? a - b
                          : operation == MUL ? a * b
                          : operation == FMA ? __builtin_fma(a, b, c)
                          : operation == DIV ? a / b
                          : operation == RCP ? 1 / a
                                             : __builtin_sqrt(a);
    fesetround(FE_TONEAREST);
    return result;
}

// A double holds a product of shorter floats exactly, and their quotients and roots closely enough for any rounding.
f64 before_rounding(Operation operation, u32 mode, f64 a, f64 b, f64 c) {
    switch (operation) {
    case ADD: return sticky_sum(a, b, mode);
    case SUB: return sticky_sum(a, -b, mode);
    case MUL: return a * b;
    case FMA: return sticky_sum(a * b, c, mode);
    case DIV: return a / b;
    case RCP: return 1 / a;
    case SQRT: return __builtin_sqrt(a);
    case ABS: return __builtin_fabs(a);
    case NEG: return -a;
    default:
        if (mode & NAN_WINS && (a != a || b != b)) return NOT_A_NUMBER;
        if (!(mode & XORSIGN)) return extreme(operation, a, b);
        f64 size = extreme(operation, __builtin_fabs(a), __builtin_fabs(b));
        return !__builtin_signbit(a) == !__builtin_signbit(b) ? size : -size;
    }
}

// Between -1 and 1. As on a device, equal operands give equal errors.
f64 error_for(u64 a, u64 b) {
    u64 bits = (a + b * 0x632be59bd9b4e019 + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
    return s64(bits ^ bits >> 32) * 0x1p-63;
}

// `error` is spread over what the manual's bound leaves once the result has been rounded.
f64 approximated(Approximation function, Format format, f64 a, f64 b, f64 error) {
    auto relative = [&](f64 exact, f64 bound) {
        bool is_plain = !(bits_of(exact) << 12);  // zero, a power of two or infinity, which a device gets right
        return is_plain ? exact : exact * (1 + bound * error);
    };
    switch (function) {
    case ROUGH_DIV:
        if (__builtin_fabs(b) > 0x1p126) return a * __builtin_copysign(0, b);
        [[fallthrough]];
    case FULL_DIV: return bits_of(b) << 12 ? relative(a / b, 1.5 * 0x1p-24) : a / b;
    case ROUGH_RCP: return relative(1 / a, format == F64 ? 0 : 0x1p-25);
    case ROUGH_SQRT: return relative(__builtin_sqrt(a), 0x1p-24);
    case RSQRT: return relative(1 / __builtin_sqrt(a), format == F64 ? 0 : 0x1p-24);
    case EX2:  // with more, 2 to a negative power could pass 1, and coshf its stated bound
        return relative(__builtin_exp2(a), format == F32 ? 0.75 * 0x1p-24 : format == F16 ? 0x1p-11 : 0x1p-8);
    case TANH: {
        f64 exact = __builtin_tanh(a), bound = format == F32 ? 0.99 * 0x1p-11 : format == F16 ? 0x1p-12 : 0x1p-9;
        if (__builtin_fabs(a) < 0x1p-126) return a;
        return exact * (1 + bound * error * (1 - exact * exact));  // it never passes 1
    }
    case LG2: {
        // Only the significand's logarithm is approximate. An error that grew with the exponent would spoil erfinvf.
        return __builtin_log2(a) + (bits_of(a) << 12 ? 0.7 * 0x1p-22 * error : 0);
    }
    default: {
        // The argument is scaled to turns in single precision, so the error grows with it.
        f64 exact = function == SIN ? __builtin_sin(a) : __builtin_cos(a), size = __builtin_fabs(a);
        f64 moved = exact + error * (size < 0x1p-10 ? 0x1p-11 * size : size < 6.3 ? 0x1p-21 : 0x1p-23 * size);
        return moved > 1 ? 1 : moved < -1 ? -1 : a == 0 ? exact : moved;
    }
    }
}

}  // namespace

f64 widened(Format format, u32 mode, u64 bits) {
    if (format == F64) return double_of(bits);
    if (format == F32) {
        f32 value = __builtin_bit_cast(f32, u32(bits));
        return mode & FTZ ? flushed(value) : value;
    }
    const Layout &layout = LAYOUTS[format];
    bits >>= layout.padding;
    u64 size = bits & (layout.sign() - 1), exponent = size >> layout.fraction_bits;
    f64 value;
    if (size > largest_finite(format)) value = format != E4M3 && size == layout.infinity() ? INFINITE : NOT_A_NUMBER;
    else if (exponent) value = double_of((size << (52 - layout.fraction_bits)) + (u64(1023 - layout.bias()) << 52));
    else value = mode & FTZ ? 0 : size * power_of_two(1 - layout.bias() - layout.fraction_bits);
    return double_of(bits_of(value) | u64(bool(bits & layout.sign())) << 63);
}

u64 narrowed(Format format, u32 mode, f64 value) {
    const Layout &layout = LAYOUTS[format];
    if (mode & SAT) value = value > 1 ? 1 : value > 0 ? value : 0;
    if (value != value) return (layout.sign() - 1) << layout.padding;
    if (mode & RELU && value <= 0) value = 0;
    if (format == F64) return bits_of(value);
    if (format == F32 && !mode) return __builtin_bit_cast(u32, f32(value));
    u64 bits = bits_of(value), fraction = bits << 12 >> 12, sign = bits >> 63 ? layout.sign() : 0;
    int exponent = bits >> 52 & 0x7ff;
    if (value == 0) return sign << layout.padding;
    if (exponent == 0x7ff) return (sign | (largest_finite(format) + !(mode & SATFINITE))) << layout.padding;
    return rounded(format, mode, sign, exponent ? fraction | 1ull << 52 : fraction << 1, exponent - 1075);
}

u64 from_integer(Format format, u32 mode, s128 value) {
    if (mode & SAT) return narrowed(format, mode, f64(value));
    return value ? rounded(format, mode, value < 0, value < 0 ? -value : value, 0) : 0;
}

f64 whole(u32 mode, f64 value) {
    switch (mode & ROUNDING) {
    case RZ: return __builtin_trunc(value);
    case RM: return __builtin_floor(value);
    case RP: return __builtin_ceil(value);
    default: return __builtin_rint(value);
    }
}

u64 to_integer(f64 whole, u32 bits, bool is_signed, bool from_f64) {
    if (whole != whole) return bits == 64 || from_f64 ? 1ull << (bits - 1) : 0;
    u64 most = ~0ull >> (64 - bits + is_signed);
    if (whole >= power_of_two(bits - is_signed)) return most;
    if (!is_signed) return whole > 0 ? u64(whole) : 0;
    return whole <= -power_of_two(bits - 1) ? ~most : s64(whole);
}

u64 calculate(Operation operation, Format format, u32 mode, u64 a, u64 b, u64 c) {
    if (mode & PAIR)
        return calculate(operation, format, mode ^ PAIR, u16(a), u16(b), u16(c)) |
               calculate(operation, format, mode ^ PAIR, a >> 16, b >> 16, c >> 16) << 16;
    f64 x = widened(format, mode, a), y = widened(format, mode, b), z = widened(format, mode, c);
    if (format == F64 && operation <= SQRT) return bits_of(directed(operation, mode, x, y, z));
    return narrowed(format, mode, before_rounding(operation, mode, x, y, z));
}

u64 approximate(Approximation function, Format format, u32 mode, u64 a, u64 b) {
    if (mode & PAIR)
        return approximate(function, format, mode ^ PAIR, u16(a)) |
               approximate(function, format, mode ^ PAIR, a >> 16) << 16;
    if (format == F64 && mode & FTZ) {
        // A first guess for Newton's method: only the upper halves of the operand and the result count.
        constexpr u64 UPPER = ~0ull << 32, EXPONENT = 0x7ffull << 52, SIGN = 1ull << 63;
        if (double_of(a) != double_of(a)) return UPPER ^ SIGN;
        u64 guess = bits_of(approximated(function, F64, double_of(a & (a & EXPONENT ? UPPER : SIGN)), 0, 0));
        return guess & (guess & EXPONENT ? UPPER : SIGN);
    }
    f64 x = widened(format, mode, a), y = widened(format, mode, b);
    return narrowed(format, mode, approximated(function, format, x, y, error_for(a, b)));
}

f32 from_half(u16 bits) {
    u32 size = u32(bits & 0x7fff) << 13, sign = u32(bits & 0x8000) << 16;
    if (size >= 0x7c00 << 13) return __builtin_bit_cast(f32, sign | size | 0x7f800000);
    // Subnormal halves are scaled from integers, because subnormal floats are slow on the processor.
    f32 value = size >> 23 ? __builtin_bit_cast(f32, size + (112 << 23)) : (bits & 0x3ff) * 0x1p-24f;
    return __builtin_bit_cast(f32, __builtin_bit_cast(u32, value) | sign);
}

f32 least(f32 a, f32 b) { return extreme(MIN, a, b); }
f32 greatest(f32 a, f32 b) { return extreme(MAX, a, b); }

}  // namespace kernelwright
