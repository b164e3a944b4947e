// PTX's integer instructions, where C's operators do not say the same.
#pragma once

#include "image.h"

namespace kernelwright {

// A device does not trap. What it gives for a division by zero is unspecified.
template <class T> T quotient(T a, T b) { return !b ? T(-1) : T(-1) < 0 && b == T(-1) ? T(0 - a) : T(a / b); }
template <class T> T remainder_of(T a, T b) { return !b ? T(-1) : T(-1) < 0 && b == T(-1) ? T(0) : T(a % b); }

inline s32 saturated(s64 value, s64 least, s64 most) { return value < least ? least : value > most ? most : value; }

#pragma GCC visibility push(default)

u64 reversed_bits(u64 value);
u64 bit_field(u64 value, u32 start, u32 length, u32 width, bool is_signed);
u64 with_bit_field(u64 field, u64 value, u32 start, u32 length, u32 width);
u32 bit_mask(u32 start, u32 length, bool clamps);
u32 extended(u32 value, u32 length, bool is_signed, bool clamps);
u32 nth_set_bit(u32 mask, u32 base, s32 offset);
u32 permuted(u32 low, u32 high, u32 selectors);
// Of `count` packed numbers in `a` with as many bytes of `b`.
u32 dot_product(u32 a, bool a_is_signed, u32 b, bool b_is_signed, u32 count);

#pragma GCC visibility pop

}  // namespace kernelwright
