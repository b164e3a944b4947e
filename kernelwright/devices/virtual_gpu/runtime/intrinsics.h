// Integer intrinsics, reinterpreting casts, and loads, stores and fences.
#pragma once

namespace kernelwright {

// Keeps a parameter out of template deduction, so that its argument converts as in CUDA's overloads.
template <class T> using Converted = typename std::enable_if<true, T>::type;

template <class To, class From> inline To same_bits(From value) {
    To result{};
    __builtin_memcpy(static_cast<void *>(&result), &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return result;
}

}  // namespace kernelwright

inline int __float_as_int(float x) { return kernelwright::same_bits<int>(x); }
inline unsigned __float_as_uint(float x) { return kernelwright::same_bits<unsigned>(x); }
inline float __int_as_float(int x) { return kernelwright::same_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return kernelwright::same_bits<float>(x); }
inline long long __double_as_longlong(double x) { return kernelwright::same_bits<long long>(x); }
inline double __longlong_as_double(long long x) { return kernelwright::same_bits<double>(x); }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline double __hiloint2double(int high, int low) { return __longlong_as_double(uint64_t(high) << 32 | unsigned(low)); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned long long __brevll(unsigned long long x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
    uint64_t bytes = uint64_t(y) << 32 | x;
    unsigned result = 0;
    for (int at = 0; at < 4; at++) result |= (bytes >> 8 * (selector >> 4 * at & 7) & 0xff) << 8 * at;
    return result;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
    return (uint64_t(high) << 32 | low) << (by < 32 ? by : 32) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) {
    return (uint64_t(high) << 32 | low) >> (by < 32 ? by : 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
    return __funnelshift_lc(low, high, by % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
    return __funnelshift_rc(low, high, by % 32);
}

inline int __mul24(int x, int y) { return (int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mulhi(int x, int y) { return int64_t(x) * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return uint64_t(x) * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return __int128(x) * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return __uint128_t(x) * y >> 64; }
inline int __hadd(int x, int y) { return (int64_t(x) + y) >> 1; }
inline int __rhadd(int x, int y) { return (int64_t(x) + y + 1) >> 1; }
inline unsigned __uhadd(unsigned x, unsigned y) { return (uint64_t(x) + y) >> 1; }
inline unsigned __urhadd(unsigned x, unsigned y) { return (uint64_t(x) + y + 1) >> 1; }
inline unsigned __sad(int x, int y, unsigned sum) { return sum + (x > y ? x - y : y - x); }
inline unsigned __usad(unsigned x, unsigned y, unsigned sum) { return sum + (x > y ? x - y : y - x); }

inline int __dp4a(char4 a, char4 b, int sum) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
inline unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
inline int __dp4a(int a, int b, int sum) {
    return __dp4a(kernelwright::same_bits<char4>(a), kernelwright::same_bits<char4>(b), sum);
}
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    return __dp4a(kernelwright::same_bits<uchar4>(a), kernelwright::same_bits<uchar4>(b), sum);
}

template <class T> inline T __ldg(const T *address) { return *address; }
template <class T> inline T __ldca(const T *address) { return *address; }
template <class T> inline T __ldcs(const T *address) { return *address; }
template <class T> inline T __ldlu(const T *address) { return *address; }
template <class T> inline T __ldcg(const T *address) { return kernelwright::before_poll(), *address; }
template <class T> inline T __ldcv(const T *address) { return kernelwright::before_poll(), *address; }
template <class T> inline void __stwb(T *address, kernelwright::Converted<T> value) { *address = value; }
template <class T> inline void __stcg(T *address, kernelwright::Converted<T> value) { *address = value; }
template <class T> inline void __stcs(T *address, kernelwright::Converted<T> value) { *address = value; }
template <class T> inline void __stwt(T *address, kernelwright::Converted<T> value) { *address = value; }

inline void __threadfence_block() { kernelwright::before_poll(); }
inline void __threadfence() { kernelwright::memory_fence(); }
inline void __threadfence_system() { kernelwright::memory_fence(); }
inline void __nanosleep(unsigned) { kernelwright::before_poll(); }
[[noreturn]] inline void __trap() { abort(); }
#ifndef __clang__
inline void __builtin_assume(bool) {}
#endif
inline void __assume(bool) {}
