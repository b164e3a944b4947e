// Atomics on any type, so that a wider-precision build has them too.
#pragma once

namespace kernelwright {

template <class T, class Change> inline T atomically(T *address, Change change) {
    before_poll();
    for (T old = *address;;) {
        T changed = change(old);
        if (compare_exchange(address, &old, &changed, sizeof(T))) return old;
    }
}

template <class T> inline T sum(T a, T b) { return a + b; }
inline float2 sum(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
inline float4 sum(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

}  // namespace kernelwright

#define KERNELWRIGHT_ATOMIC(name, formula)                                              \
    template <class T> inline T name(T *address, kernelwright::Converted<T> value) {    \
        return kernelwright::atomically(address, [value](T old) -> T { return formula; }); \
    }
#define KERNELWRIGHT_ATOMICS(scope)                                                     \
    KERNELWRIGHT_ATOMIC(atomicAdd##scope, kernelwright::sum(old, value))                \
    KERNELWRIGHT_ATOMIC(atomicSub##scope, old - value)                                  \
    KERNELWRIGHT_ATOMIC(atomicExch##scope, value)                                       \
    KERNELWRIGHT_ATOMIC(atomicMin##scope, value < old ? value : old)                    \
    KERNELWRIGHT_ATOMIC(atomicMax##scope, value > old ? value : old)                    \
    KERNELWRIGHT_ATOMIC(atomicAnd##scope, old & value)                                  \
    KERNELWRIGHT_ATOMIC(atomicOr##scope, old | value)                                   \
    KERNELWRIGHT_ATOMIC(atomicXor##scope, old ^ value)                                  \
    KERNELWRIGHT_ATOMIC(atomicInc##scope, old >= value ? 0 : old + 1)                   \
    KERNELWRIGHT_ATOMIC(atomicDec##scope, old == 0 || old > value ? value : old - 1)    \
    template <class T>                                                                  \
    inline T atomicCAS##scope(T *address, kernelwright::Converted<T> compare, kernelwright::Converted<T> value) { \
        return kernelwright::atomically(address, [=](T old) { return old == compare ? value : old; }); \
    }

KERNELWRIGHT_ATOMICS()
KERNELWRIGHT_ATOMICS(_block)
KERNELWRIGHT_ATOMICS(_system)
