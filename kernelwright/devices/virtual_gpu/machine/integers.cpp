#include "integers.h"

namespace kernelwright {
namespace {

u64 low_bits(u32 count) { return count >= 64 ? ~0ull : (1ull << count) - 1; }

}  // namespace

u64 reversed_bits(u64 x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}

u64 bit_field(u64 value, u32 start, u32 length, u32 width, bool is_signed) {
    start &= 0xff, length &= 0xff;
    if (!length) return 0;
    u32 end = start + length < width ? start + length : width;
    u64 inside = start < end ? low_bits(end - start) : 0, field = inside ? value >> start & inside : 0;
    return is_signed && value >> (end - 1) & 1 ? field | ~inside : field;
}

u64 with_bit_field(u64 field, u64 value, u32 start, u32 length, u32 width) {
    start &= 0xff, length &= 0xff;
    if (start >= width) return value;
    u64 mask = low_bits(length) << start;
    return (value & ~mask) | (field << start & mask);
}

u32 bit_mask(u32 start, u32 length, bool clamps) {
    if (!clamps) start %= 32, length %= 32;
    return start >= 32 ? 0 : low_bits(length) << start;
}

u32 extended(u32 value, u32 length, bool is_signed, bool clamps) {
    return clamps && length >= 32 ? value : bit_field(value, 0, length % 32, 32, is_signed);
}

u32 nth_set_bit(u32 mask, u32 base, s32 offset) {
    if (!offset) return base < 32 && mask >> base & 1 ? base : ~0u;
    for (s32 step = offset > 0 ? 1 : -1; base < 32; base += step)
        if (mask >> base & 1 && !(offset -= step)) return base;
    return ~0u;
}

u32 permuted(u32 low, u32 high, u32 selectors) {
    u64 bytes = u64(high) << 32 | low;
    u32 result = 0;
    for (int at = 0; at < 4; at++, selectors >>= 4) {
        s8 byte = bytes >> 8 * (selectors & 7);
        result |= u32(u8(selectors & 8 ? byte >> 7 : byte)) << 8 * at;
    }
    return result;
}

u32 dot_product(u32 a, bool a_is_signed, u32 b, bool b_is_signed, u32 count) {
    u32 sum = 0, width = 32 / count;
    for (u32 at = 0; at < count; at++)
        sum += bit_field(a, at * width, width, 32, a_is_signed) * bit_field(b, at * 8, 8, 32, b_is_signed);
    return sum;
}

}  // namespace kernelwright
