// One launch: hands its blocks to host threads in a random order, and collects what they find.
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernel.h"
#include "machine.h"
#include "order.h"

namespace kernelwright {

class Grid {
public:
    const Launch &launch;
    const Address parameters, workspace;
    const u64 size = u64(launch.grid[0]) * launch.grid[1] * launch.grid[2];
    Outcome outcome = {};
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;  // of `outcome`, of the heap, and of who runs which block

    Grid(const Launch &launch, Address parameters, Address workspace, u64 seed)
        : launch(launch), parameters(parameters), workspace(workspace), seed(seed) {
        Random random(seed);
        order = Permutation(size, random);
    }

    ~Grid() { free(taken_early); }

    bool has_failed() const { return *static_cast<const volatile Fault *>(&outcome.fault) != Fault::none; }

    // Gives a block that nobody has run, if there is one, and a seed for it.
    bool claim(Triple &index, u64 &block_seed) {
        pthread_mutex_lock(&lock);
        const u64 turn = claimed, block = turn >= size ? size : taken_early ? lowest_left() : order[turn];
        claimed = turn + 1;
        pthread_mutex_unlock(&lock);
        if (turn >= size || has_failed()) return false;
        u64 row = block / launch.grid[0];
        index = {u32(block % launch.grid[0]), u32(row % launch.grid[1]), u32(row / launch.grid[1])};
        block_seed = Random(seed + block).next();
        return true;
    }

    // Once a block waits for another, the rest begin in order. Devices do so, and single-pass scans rely on it.
    void go_in_order() {
        pthread_mutex_lock(&lock);
        if (!taken_early && claimed < size && (taken_early = static_cast<bool *>(calloc(size, 1))))
            for (u64 turn = 0; turn < claimed; turn++) taken_early[order[turn]] = true;
        pthread_mutex_unlock(&lock);
    }

    // For one more block beside a host thread's own. The caller holds the lock.
    bool make_room() { return claimed < size && extra_blocks < launch.resident_blocks && ++extra_blocks; }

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
    bool *taken_early = nullptr;  // by block; null while the order is random
    u64 next_in_order = 0, extra_blocks = 0;
    alignas(64) volatile u64 claimed = 0;

    u64 lowest_left() {
        while (taken_early[next_in_order]) next_in_order++;
        return next_in_order++;
    }
};

}  // namespace kernelwright
