// The blocks that one host thread has begun. That is one at a time, unless they wait for others: then more begin, as
// many as the device would hold, and they take turns.
#pragma once

#include <sched.h>

#include "block.h"

namespace kernelwright {

class Residents {
public:
    void run_share_of(Grid &grid) {
        own.configure(grid);
        idle.add(&own);
        for (bool has_ended_one = true;;) {
            const bool has_begun_one = (!waiting.size || !has_ended_one) && begin_block(grid);
            if (!has_begun_one && !waiting.size) break;
            if (!has_begun_one && !has_ended_one) sched_yield();
            has_ended_one = take_turns();
        }
        for (Block *block : idle) put_away(*block, grid);
        idle.size = 0;
    }

private:
    static inline List<Block *> spare;  // shared by all host threads, under the grid's lock

    Block own;
    List<Block *> waiting, idle;

    bool begin_block(Grid &grid) {
        if (waiting.size) grid.go_in_order();
        if (!idle.size && !borrow(grid)) return false;
        Block *block = idle[idle.size - 1];
        if (!block->begin()) return false;
        idle.size--;
        waiting.add(block);
        return true;
    }

    // Whether any of them ended.
    bool take_turns() {
        const u32 before = waiting.size;
        for (u32 at = 0; at < waiting.size;) {
            if (waiting[at]->resume()) idle.add(waiting[at]), waiting.remove(at, 1);
            else at++;
        }
        return waiting.size < before;
    }

    bool borrow(Grid &grid) {
        pthread_mutex_lock(&grid.lock);
        Block *block = !grid.make_room() ? nullptr : spare.size ? spare[--spare.size] : new Block;
        pthread_mutex_unlock(&grid.lock);
        if (block) idle.add(block)->configure(grid);
        return block;
    }

    void put_away(Block &block, Grid &grid) {
        if (&block != &own) block.release_stacks();
        pthread_mutex_lock(&grid.lock);
        grid.outcome.counts += block.counts;
        if (&block != &own) spare.add(&block);
        pthread_mutex_unlock(&grid.lock);
    }
};

}  // namespace kernelwright
