// What nvcc declares before the first line of a source.
#pragma once

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <type_traits>

#include "runtime.h"
#include "vector_types.h"
#include "intrinsics.h"
#include "math_functions.h"
#include "atomics.h"
#include "collectives.h"

#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __forceinline__
#define __inline_hint__
#define __launch_bounds__(...)
#define __maxnreg__(count)

// A struct that device code uses may hold these for the host.
enum cudaError_t { cudaSuccess };
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;

// So that `using namespace` compiles. Anything that is used from these is refused by name.
namespace nvcuda { namespace wmma {} }
namespace cub {}
namespace thrust {}

namespace kernelwright {

// Stands before each `return;`: leaving early is how a thread opts out of later barriers.
constexpr void returning() {
    if (!__builtin_is_constant_evaluated()) note_return();
}

// What a kernel's parameter holds or points to. Its spelling in the source may be a template's T.
template <int slot, class Kernel> struct Element;
template <int slot, class First, class... Rest> struct Element<slot, void (*)(First, Rest...)>
    : Element<slot - 1, void (*)(Rest...)> {};
template <class First, class... Rest> struct Element<0, void (*)(First, Rest...)>
    : std::remove_all_extents<typename std::remove_pointer<First>::type> {};

}  // namespace kernelwright

template <int slot, class Kernel> using kernelwright_element = typename kernelwright::Element<slot, Kernel>::type;

inline void kernelwright_launch(kernelwright::Thread thread, void **arguments, int request_slot) {
    kernelwright::launch(thread, arguments, *static_cast<kernelwright::Request *>(arguments[request_slot]),
                         kernelwright_shared_memory);
}
