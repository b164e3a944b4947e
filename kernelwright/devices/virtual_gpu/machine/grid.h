// One launch: hands its blocks to host threads in a random order, and collects what they find.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include "kernel.h"
#include "machine.h"
#include "order.h"

namespace kernelwright {

class Grid {
public:
    const Launch &launch;
    const Address parameters;
    const u64 size = u64(launch.grid[0]) * launch.grid[1] * launch.grid[2];
    Outcome outcome = {};
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;  // of `outcome`, and of the heap

    Grid(const Launch &launch, Address parameters, u64 seed) : launch(launch), parameters(parameters), seed(seed) {
        Random random(seed);
        order = Permutation(size, random);
    }

    bool has_failed() const { return *static_cast<const volatile Fault *>(&outcome.fault) != Fault::none; }

    // Gives a block that nobody has run, if there is one, and a seed for it.
    bool claim(Triple &index, u64 &block_seed) {
        u64 turn = __atomic_fetch_add(&claimed, 1, __ATOMIC_RELAXED);
        if (turn >= size || has_failed()) return false;
        u64 block = order[turn], row = block / launch.grid[0];
        index = {u32(block % launch.grid[0]), u32(row % launch.grid[1]), u32(row / launch.grid[1])};
        block_seed = Random(seed + block).next();
        return true;
    }

    // Holds this block back until other host threads have run a few, even on one core.
    void let_other_blocks_pass() {
        if (pauses_left <= 0 || __atomic_exchange_n(&someone_pauses, true, __ATOMIC_ACQUIRE)) return;
        pauses_left = pauses_left - 1;
        u64 target = claimed + 3;
        for (int nap = 0; nap < MAX_NAPS && claimed < target && claimed <= size; nap++) usleep(50);
        __atomic_store_n(&someone_pauses, false, __ATOMIC_RELEASE);
    }

private:
    static constexpr int MAX_NAPS = 200;  // the others may be waiting for a lock that this block holds

    const u64 seed;
    Permutation order;
    volatile int pauses_left = 2;
    bool someone_pauses = false;
    alignas(64) volatile u64 claimed = 0;
};

}  // namespace kernelwright
