// Runs one block at a time on one host thread. A fiber runs CUDA threads one after another until one has to wait,
// so a kernel that never synchronises never switches.
#pragma once

#include "fiber.h"
#include "grid.h"
#include "interleave.h"
#include "list.h"
#include "shared_memory.h"
#include "traffic.h"
#include "visits.h"
#include "warp.h"

namespace kernelwright {

// A cp.async that has not been waited for.
struct Copy {
    char bytes[16];
    u32 offset, size, group, site;
};

struct Copies {
    List<Copy> pending;
    u32 groups;  // committed so far
    u64 started;
};

// An mbarrier is told once a thread's first `copies` have arrived.
struct Promise {
    u32 rank, barrier, site;
    u64 copies;
};

class Block : public BlockFacts {
public:
    Grid *launch_grid;
    bool counts_traffic, trusts_shared_memory;
    u8 junk;
    // Advances whenever threads synchronise. What was written before `ordered_at` is safe for all to read.
    u32 clock, started_at, ordered_at;
    Counts counts;
    Warp warps[MAX_THREADS / WARP_SIZE] = {};
    SharedMemory shared;
    Interleaver interleaver;
    Visitor visitor;
    Traffic traffic;
    Copies copies[MAX_THREADS] = {};
    List<Promise> promises;
    u64 ticks = 0, fruitless_waits;

    Block();
    void configure(Grid &grid);
    // Becomes a block of the grid that nobody has run, if there is one.
    bool begin();
    // Runs it to its end, or until it seems to wait for another block, which gives false.
    bool resume();
    void release_stacks() { fibers.release(); }

    Votes barrier(Thread &thread, u32 number, u32 count, bool waits, bool vote, bool one_place, u32 site);
    Call &meet(Thread &thread, const Call &call);
    // Lets every other thread that can run do so first.
    void give_way(Thread &thread);
    void before_poll(Thread &thread);
    void look_at(Thread &thread, u64 address);
    void wake_converging();
    void order_memory() { ordered_at = ++clock; }

    bool is_ordered(u32 accessed_at, u32 earlier, u32 later) const {
        if (earlier == later || accessed_at < ordered_at) return true;
        return earlier / WARP_SIZE == later / WARP_SIZE && accessed_at < warps[later / WARP_SIZE].ordered_at;
    }

    const char *place(u32 site) const { return launch_grid->launch.image->places[site]; }

    // Each message is completed with the thread that it is about.
    [[noreturn]] __attribute__((format(printf, 4, 5), cold)) void fault(Fault, const Thread *, const char *format, ...);
    __attribute__((format(printf, 4, 5), cold)) void note(char *finding, const Thread &, const char *format, ...);
    char *unwritten_read() const { return launch_grid->outcome.unwritten_read; }
    char *unwritten_scratch() const { return launch_grid->outcome.unwritten_scratch; }
    char *race() const { return launch_grid->outcome.race; }

private:
    struct Barrier {
        u32 threads_here, warps_here, count, site;
        bool one_place;
        Votes votes;
    };

    FiberPool fibers;
    Context host;
    Fiber *running;
    Thread threads[MAX_THREADS] = {};
    Barrier barriers[BARRIERS] = {};
    Votes votes[MAX_THREADS / WARP_SIZE];  // by warp, of the barrier that it last left
    ReadyThreads ready;
    Random random;
    u32 rank;  // of the thread that runs, or is about to
    u32 thread_count, warp_count, live, live_warps, ran_to_the_end, threads_at_barriers;
    u32 polls = 0, repeated_polls;
    bool is_paused;

    void pause();
    [[noreturn]] void serve();
    void wait(Thread &thread);
    u32 next_ready();
    void retire(Thread &thread);
    void complete_meeting(Warp &warp, u32 lane);
    void advance_barrier(Warp &warp, u32 number);
    void release_barrier(u32 number);
    void wake(Warp &warp, u32 lanes);
    [[noreturn]] void abandon();
    [[noreturn]] void report_deadlock();
};

inline Block &block_of(const Thread &thread) { return *static_cast<Block *>(thread.block); }

}  // namespace kernelwright
