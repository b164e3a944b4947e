// The mathematics that CUDA adds to C's. Fast intrinsics are computed at full accuracy.
#pragma once

namespace kernelwright {

template <class T> constexpr bool is_number = std::is_arithmetic<T>::value || std::is_enum<T>::value;
template <class A, class B> using Promoted = std::enable_if_t<is_number<A> && is_number<B>, decltype(A() + B())>;

// Keeps the compiler from fusing the operation that made `value` with the next one.
template <class T> inline T rounded(T value) {
    asm("" : "+g"(value));
    return value;
}

// A device clamps where C leaves the result undefined.
template <class Integer> inline Integer saturated(double whole) {
    constexpr bool is_signed = Integer(-1) < 0;
    constexpr Integer most = Integer(~0ull >> (64 - 8 * sizeof(Integer) + is_signed));
    constexpr Integer least = is_signed ? -most - 1 : 0;
    if (whole != whole) return sizeof(Integer) == 8 ? Integer(1ull << 63) : 0;
    return whole >= double(most) ? most : whole <= double(least) ? least : Integer(whole);
}

inline double sin_of_half_turns(double x) {
    double whole = rint(x), sine = sin(M_PI * (x - whole));
    return fmod(whole, 2) ? -sine : sine;
}

}  // namespace kernelwright

// As fmin and fmax, these prefer a number to a NaN.
template <class A, class B, class T = kernelwright::Promoted<A, B>> constexpr T min(A a, B b) {
    return T(b) < T(a) || a != a ? T(b) : T(a);
}
template <class A, class B, class T = kernelwright::Promoted<A, B>> constexpr T max(A a, B b) {
    return T(b) > T(a) || a != a ? T(b) : T(a);
}
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

#define KERNELWRIGHT_UNARY(name, formula)                                 \
    extern "C" inline double name(double x) noexcept { return formula; }  \
    extern "C" inline float name##f(float x) noexcept { return name(double(x)); } \
    inline float name(float x) { return name##f(x); }
KERNELWRIGHT_UNARY(rsqrt, 1 / sqrt(x))
KERNELWRIGHT_UNARY(rcbrt, 1 / cbrt(x))
KERNELWRIGHT_UNARY(sinpi, kernelwright::sin_of_half_turns(x))
KERNELWRIGHT_UNARY(cospi, kernelwright::sin_of_half_turns(0.5 - fabs(remainder(x, 2.0))))
KERNELWRIGHT_UNARY(normcdf, erfc(-x * M_SQRT1_2) / 2)

// glibc declares some of these names too, so they have its linkage.
extern "C" {
inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __tanhf(float x) noexcept { return tanhf(x); }
inline float __powf(float x, float y) noexcept { return x < 0 ? NAN : powf(x, y); }  // it is exp2(y * log2(x))
inline void __sincosf(float x, float *sine, float *cosine) noexcept { sincosf(x, sine, cosine); }
}

inline void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
inline void sincospi(double x, double *sine, double *cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float *sine, float *cosine) { *sine = sinpif(x), *cosine = cospif(x); }
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline float rhypotf(float x, float y) { return rhypot(x, y); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return rnorm3d(x, y, z); }
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

#define KERNELWRIGHT_NEAREST(prefix, T)                                         \
    inline T prefix##add_rn(T x, T y) { return kernelwright::rounded(x) + kernelwright::rounded(y); } \
    inline T prefix##sub_rn(T x, T y) { return kernelwright::rounded(x) - kernelwright::rounded(y); } \
    inline T prefix##mul_rn(T x, T y) { return kernelwright::rounded(x * y); }  \
    inline T prefix##div_rn(T x, T y) { return x / y; }                         \
    inline T prefix##rcp_rn(T x) { return 1 / x; }                              \
    inline T prefix##sqrt_rn(T x) { return sqrt(x); }
KERNELWRIGHT_NEAREST(__f, float)
KERNELWRIGHT_NEAREST(__d, double)

#define KERNELWRIGHT_TO_INTEGER(name, From, To)                                         \
    inline To name##_rn(From x) { return kernelwright::saturated<To>(rint(double(x))); }  \
    inline To name##_rz(From x) { return kernelwright::saturated<To>(trunc(double(x))); } \
    inline To name##_ru(From x) { return kernelwright::saturated<To>(ceil(double(x))); }  \
    inline To name##_rd(From x) { return kernelwright::saturated<To>(floor(double(x))); }
#define KERNELWRIGHT_INTEGER_CONVERSIONS(name, Integer)            \
    KERNELWRIGHT_TO_INTEGER(__float2##name, float, Integer)        \
    KERNELWRIGHT_TO_INTEGER(__double2##name, double, Integer)      \
    inline float __##name##2float_rn(Integer x) { return x; }      \
    inline double __##name##2double_rn(Integer x) { return x; }
KERNELWRIGHT_INTEGER_CONVERSIONS(int, int)
KERNELWRIGHT_INTEGER_CONVERSIONS(uint, unsigned)
KERNELWRIGHT_INTEGER_CONVERSIONS(ll, long long)
KERNELWRIGHT_INTEGER_CONVERSIONS(ull, unsigned long long)
inline float __double2float_rn(double x) { return x; }
