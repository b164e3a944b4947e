// Barriers, shuffles, votes, matches and reductions.
#pragma once

// A last parameter that names the caller's line.
#define KERNELWRIGHT_SITE kernelwright::Site site = {__builtin_FILE(), __builtin_LINE()}

namespace kernelwright {

inline int lane() { return thread_rank() % warpSize; }

// CUDA has no overloads for small integers, so they are promoted.
template <class T>
using Shuffled = typename std::conditional<std::is_integral<T>::value && sizeof(T) < sizeof(int), int, T>::type;

// `source` counts from the start of the caller's segment. Outside the segment, a lane keeps its own value.
template <class T> inline T shuffle(unsigned mask, T value, int source, int width, Site site) {
    static_assert(sizeof(T) <= sizeof(Bits), "a shuffle takes one number");
    int own = lane();
    source = source >= 0 && source < width ? (own & -width) + source : own;
    return same_bits<T>(warp_collective(Collective::shuffle, mask, same_bits<Bits>(value), source % warpSize, site));
}

// `low` is the result, and `high` the lanes that took part.
inline Bits meet(Collective kind, unsigned mask, unsigned long long value, Site site) {
    return warp_collective(kind, mask, {value, 0}, 0, site);
}

template <class T> inline Bits match(unsigned mask, T value, Site site) {
    return meet(Collective::match, mask, same_bits<uint64_t>(value), site);
}

}  // namespace kernelwright

inline void __syncthreads(KERNELWRIGHT_SITE) { kernelwright::block_barrier(false, site); }
inline int __syncthreads_count(int vote, KERNELWRIGHT_SITE) { return kernelwright::block_barrier(vote, site).yes; }
inline int __syncthreads_or(int vote, KERNELWRIGHT_SITE) { return __syncthreads_count(vote, site) != 0; }
inline int __syncthreads_and(int vote, KERNELWRIGHT_SITE) { return !__syncthreads_or(!vote, site); }

inline void __syncwarp(unsigned mask = ~0u, KERNELWRIGHT_SITE) {
    kernelwright::meet(kernelwright::Collective::sync, mask, 0, site);
}
inline unsigned __activemask(KERNELWRIGHT_SITE) {
    return kernelwright::meet(kernelwright::Collective::converge, ~0u, 0, site).low;
}
inline unsigned __ballot_sync(unsigned mask, int vote, KERNELWRIGHT_SITE) {
    return kernelwright::meet(kernelwright::Collective::ballot, mask, vote != 0, site).low;
}
inline int __any_sync(unsigned mask, int vote, KERNELWRIGHT_SITE) { return __ballot_sync(mask, vote, site) != 0; }
inline int __all_sync(unsigned mask, int vote, KERNELWRIGHT_SITE) { return !__any_sync(mask, !vote, site); }
inline int __uni_sync(unsigned mask, int vote, KERNELWRIGHT_SITE) {
    kernelwright::Bits votes = kernelwright::meet(kernelwright::Collective::ballot, mask, vote != 0, site);
    return !votes.low || votes.low == votes.high;
}

#define KERNELWRIGHT_SHUFFLE(name, Offset, source)                                                                \
    template <class T>                                                                                            \
    inline kernelwright::Shuffled<T> name(unsigned mask, T value, Offset by, int width = 32, KERNELWRIGHT_SITE) { \
        int own = kernelwright::lane() & (width - 1), offset = by & 31;                                           \
        return kernelwright::shuffle<kernelwright::Shuffled<T>>(mask, value, source, width, site);                \
    }
KERNELWRIGHT_SHUFFLE(__shfl_sync, int, offset & (width - 1))
KERNELWRIGHT_SHUFFLE(__shfl_up_sync, unsigned, own - offset)
KERNELWRIGHT_SHUFFLE(__shfl_down_sync, unsigned, own + offset)

// Unlike the others, this one may read from earlier segments.
template <class T>
inline kernelwright::Shuffled<T> __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32, KERNELWRIGHT_SITE) {
    int own = kernelwright::lane(), source = own ^ (bits & 31);
    return __shfl_sync(mask, value, source > (own | (width - 1)) ? own : source, warpSize, site);
}

template <class T> inline unsigned __match_any_sync(unsigned mask, T value, KERNELWRIGHT_SITE) {
    return kernelwright::match(mask, value, site).low;
}
template <class T> inline unsigned __match_all_sync(unsigned mask, T value, int *all_match, KERNELWRIGHT_SITE) {
    auto lanes = kernelwright::match(mask, value, site);
    return (*all_match = lanes.low == lanes.high) ? mask : 0;
}

#define KERNELWRIGHT_REDUCE(name, kind, T)                                                \
    inline T __reduce_##name##_sync(unsigned mask, T value, KERNELWRIGHT_SITE) {          \
        return kernelwright::meet(kernelwright::Collective::kind, mask, value, site).low; \
    }
KERNELWRIGHT_REDUCE(add, add, int)
KERNELWRIGHT_REDUCE(min, min, int)
KERNELWRIGHT_REDUCE(max, max, int)
KERNELWRIGHT_REDUCE(add, add, unsigned)
KERNELWRIGHT_REDUCE(min, min, unsigned)
KERNELWRIGHT_REDUCE(max, max, unsigned)
KERNELWRIGHT_REDUCE(and, all_bits, unsigned)
KERNELWRIGHT_REDUCE(or, any_bits, unsigned)
KERNELWRIGHT_REDUCE(xor, odd_bits, unsigned)
