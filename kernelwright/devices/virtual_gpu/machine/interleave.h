// Chooses where to interrupt threads between a read and a write. Changing their order alone would never lose an
// update, so `count[bin]++` would pass for an atomic. Every interruption is one that a device may make.
#pragma once

#include <string.h>

#include "image.h"

namespace kernelwright {

class Interleaver {
public:
    struct Write {
        u64 address;
        u32 clock, rank;
    };

    bool has_ordered_blocks;  // a fence or a global atomic has run, so two blocks may write one address in turn

    void start_launch() {
        memset(recent, 0, sizeof recent);
        spare_interruptions = INTERRUPTIONS_PER_LAUNCH, has_ordered_blocks = false;
    }

    void start_block(u64 seed) { interrupts_every_write = seed % 3 == 0; }

    // Remembers a write to global memory, and gives the last one that had its place in the table.
    Write exchange(const Write &write) {
        Write &slot = recent[(write.address / 4 + (write.address >> 14)) % REMEMBERED], last = slot;
        slot = write;
        return last;
    }

    // Two threads alone never look contended in time, so some blocks are interrupted blindly.
    bool interrupts_anyway() { return interrupts_every_write && spare_interruptions && spare_interruptions--; }

private:
    static constexpr u32 REMEMBERED = 4096, INTERRUPTIONS_PER_LAUNCH = 20000;

    Write recent[REMEMBERED];
    u32 spare_interruptions;
    bool interrupts_every_write;
};

}  // namespace kernelwright
