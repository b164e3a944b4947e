// What a compiled kernel and the runtime know of each other.
#pragma once

struct uint3 {
    unsigned x, y, z;
};

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 from) : x(from.x), y(from.y), z(from.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

#pragma GCC visibility push(default)

// A block never leaves the host thread that began it, so thread-local storage is per block.
#define KERNELWRIGHT_PER_BLOCK __thread __attribute__((tls_model("initial-exec")))
extern KERNELWRIGHT_PER_BLOCK uint3 threadIdx, blockIdx;
extern KERNELWRIGHT_PER_BLOCK dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace kernelwright {

// The worker appends this to the kernel's arguments.
struct Request {
    unsigned long long grid[3], block[3], dynamic_bytes, static_limit, total_limit, seed;
};

// In address order: a guard, the static variables, the dynamic part, and unused room up to `end`.
struct SharedMemory {
    char *guard, *variables, *dynamic, *end;
};

struct Site {
    const char *file;
    int line;
};

struct Bits {
    unsigned long long low, high;
};

enum class Collective { sync, shuffle, ballot, match, add, min, max, all_bits, any_bits, odd_bits, converge };

struct Votes {
    int yes, voters;
};

using Thread = void (*)(void **arguments);
void launch(Thread thread, void **arguments, const Request &request, SharedMemory (*shared_memory)());
Votes block_barrier(bool vote, Site site);
Bits warp_collective(Collective kind, unsigned mask, Bits value, int source_lane, Site site);
unsigned thread_rank();
void note_return();
void before_write(const void *address);
void before_poll();
void memory_fence();
void check_alignment(const void *address, unsigned long alignment, Site site);
bool compare_exchange(void *address, void *expected, const void *desired, unsigned size);

}  // namespace kernelwright

#pragma GCC visibility pop

// From hooks.cpp, of which every kernel has its own copy.
extern __thread char kernelwright_dynamic_shared[] __attribute__((visibility("hidden")));
kernelwright::SharedMemory kernelwright_shared_memory();
