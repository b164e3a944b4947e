// float4 and its kin, with CUDA's alignments.
#pragma once

#define KERNELWRIGHT_VECTORS_BUT_3(name, T)                                                      \
    struct name##1 { T x; };                                                                     \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                           \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                \
    constexpr name##1 make_##name##1(T x) { return {x}; }                                        \
    constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                                \
    constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                        \
    constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
#define KERNELWRIGHT_VECTORS(name, T) \
    struct name##3 { T x, y, z; };    \
    KERNELWRIGHT_VECTORS_BUT_3(name, T)

KERNELWRIGHT_VECTORS(char, signed char)
KERNELWRIGHT_VECTORS(uchar, unsigned char)
KERNELWRIGHT_VECTORS(short, short)
KERNELWRIGHT_VECTORS(ushort, unsigned short)
KERNELWRIGHT_VECTORS(int, int)
KERNELWRIGHT_VECTORS_BUT_3(uint, unsigned)  // uint3 is threadIdx's type
KERNELWRIGHT_VECTORS(long, long)
KERNELWRIGHT_VECTORS(ulong, unsigned long)
KERNELWRIGHT_VECTORS(longlong, long long)
KERNELWRIGHT_VECTORS(ulonglong, unsigned long long)
KERNELWRIGHT_VECTORS(float, float)
KERNELWRIGHT_VECTORS(double, double)
