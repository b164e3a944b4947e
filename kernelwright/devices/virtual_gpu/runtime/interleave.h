// Interrupts threads between a read and a write. Changing their order alone would never lose an
// update, so `count[bin]++` would pass for an atomic. Every interruption is one that a device may make.
#pragma once

#include <sched.h>

#include "block.h"
#include "grid.h"

namespace kernelwright {

class Interleaver {
public:
    void start_launch(const Block &block) {
        launch_start = block.interval + 1;
        spare_interruptions = INTERRUPTIONS_PER_LAUNCH;
    }

    void start_block(const Block &block, uint64_t seed) {
        block_start = block.interval + 1;
        interrupts_every_write = seed % 3 == 0;
    }

    void before_write(const void *address, bool is_shared, Block &block, Grid &grid) {
        Write &slot = recent[uintptr_t(address) / 4 % REMEMBERED], last = slot;
        slot = {address, block.interval, block.rank};
        bool again = last.address == address;
        bool by_earlier_block = last.interval - launch_start < block_start - launch_start;
        if (again && !is_shared && by_earlier_block) grid.let_other_blocks_pass();
        bool contended = again && last.interval == block.interval && last.rank != block.rank;
        // Two threads alone never look contended in time, so some blocks are interrupted blindly.
        if (contended || (interrupts_every_write && spare_interruptions && spare_interruptions--)) block.give_way();
    }

    // A thread that keeps reading a volatile, or retrying an atomic, may be waiting for another.
    void before_poll(Block &block) {
        if (++polls % POLLS_PER_TURN) return;
        bool is_long_wait = polls % (POLLS_PER_TURN * MOST_THREADS * 16) == 0;
        if (is_long_wait) block.wake_converging();
        block.give_way();
        if (is_long_wait) sched_yield();
    }

private:
    static constexpr unsigned REMEMBERED = 4099, INTERRUPTIONS_PER_LAUNCH = 20000, POLLS_PER_TURN = 61;

    struct Write {
        const void *address;
        unsigned interval;
        int rank;
    };

    Write recent[REMEMBERED] = {};
    unsigned launch_start, block_start, spare_interruptions, polls = 0;
    bool interrupts_every_write;
};

}  // namespace kernelwright
