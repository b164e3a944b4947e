// Floating point in every format and rounding mode. Numbers come and go as their bits.
#pragma once

#include "image.h"

namespace kernelwright {

enum Format : u8 { F16, BF16, F32, F64, TF32, E4M3, E5M2 };

// A mode is one rounding, and any of the flags.
enum : u32 {
    RN, RZ, RM, RP, RNA, ROUNDING = 7,
    FTZ = 8, SAT = 16, RELU = 32, SATFINITE = 64, NAN_WINS = 128, XORSIGN = 256,
    PAIR = 512,  // two 16-bit numbers in each operand
};

enum Operation { ADD, SUB, MUL, FMA, DIV, RCP, SQRT, MIN, MAX, ABS, NEG };
enum Approximation { ROUGH_DIV, FULL_DIV, ROUGH_RCP, ROUGH_SQRT, RSQRT, EX2, LG2, SIN, COS, TANH };

inline f32 flushed(f32 x) { return __builtin_fabsf(x) < 0x1p-126f ? __builtin_copysignf(0, x) : x; }

#pragma GCC visibility push(default)

f64 widened(Format, u32 mode, u64 bits);
u64 narrowed(Format, u32 mode, f64 value);
u64 from_integer(Format, u32 mode, s128 value);
f64 whole(u32 mode, f64 value);
u64 to_integer(f64 whole, u32 bits, bool is_signed, bool from_f64);
u64 calculate(Operation, Format, u32 mode, u64 a, u64 b = 0, u64 c = 0);
u64 approximate(Approximation, Format, u32 mode, u64 a, u64 b = 0);

// The commonest cases of the above, several times quicker.
f32 from_half(u16 bits);
f32 least(f32 a, f32 b);
f32 greatest(f32 a, f32 b);

#pragma GCC visibility pop

}  // namespace kernelwright
