// Runs one block at a time on one host thread. A fiber runs CUDA threads one after another until one
// has to wait, so a kernel that never synchronises never switches.
#pragma once

#include <string.h>

#include "fault.h"
#include "fiber.h"
#include "order.h"
#include "warp.h"

namespace kernelwright {

class Block {
public:
    int rank = 0;           // of the running thread
    unsigned interval = 0;  // changes at every barrier, and from block to block
    SharedMemory shared;
    char *shared_end;
    Random random;

    explicit Block(void (*serve_current_block)()) : fibers(serve_current_block) {}

    void configure(Thread body, void **body_arguments, SharedMemory memory, size_t dynamic_bytes) {
        thread = body, arguments = body_arguments;
        shared = memory, shared_end = memory.dynamic + dynamic_bytes;
        size = 0;
        for (unsigned z = 0; z < blockDim.z; z++)
            for (unsigned y = 0; y < blockDim.y; y++)
                for (unsigned x = 0; x < blockDim.x; x++) threads[size++].index = {x, y, z};
        warp_count = (size + warpSize - 1) / warpSize;
        size_t margin = memory.variables - memory.guard;
        memset(memory.guard, JUNK[0], std::min(shared_end + margin, memory.end) - memory.guard);
    }

    void run(uint64_t seed) {
        random = Random(seed);
        unsigned char junk_byte = JUNK[random.below(sizeof JUNK)];
        memset(shared.variables, junk_byte, shared_end - shared.variables);
        memset(&junk, junk_byte, sizeof junk);
        live = size, ran_to_the_end = 0;
        for (int warp = 0; warp < warp_count; warp++)
            warps[warp].live = ~0u >> std::max(0, (warp + 1) * warpSize - size);
        wake_everyone();
        rank = ready.take();
        host.switch_to(*(running = fibers.take()));
    }

    // Every fiber's life. It starts, and wakes from idleness, with `rank` set to a thread that has not begun.
    [[noreturn]] void serve() {
        for (Context *self = running;;) {
            threadIdx = threads[rank].index;
            has_returned = false;
            thread(arguments);
            retire();
            if (live && !threads[rank = next_ready()].fiber) continue;
            fibers.give_back(self);
            self->switch_to(live ? *(running = threads[rank].fiber) : host);
        }
    }

    Votes barrier(bool vote, Site site) {
        if (!at_barrier++) barrier_site = site;
        else if (!(site == barrier_site)) report_two_barriers(site);
        yes_votes += vote;
        if (at_barrier == live) release_barrier();
        wait();
        has_returned = false;
        return votes;
    }

    Bits collective(Collective kind, unsigned mask, Bits value, int source_lane, Site site) {
        Warp &warp = warps[rank / warpSize];
        int lane = rank % warpSize;
        if (!(mask >> lane & 1))
            fault("divergent_barrier",
                  "Lane %d makes the warp call at %s:%d, but the call's mask 0x%08x leaves it out.",
                  lane, site.file, site.line, mask);
        warp.calls[lane] = {kind, mask, source_lane, value, {}, site};
        warp.waiting |= 1u << lane;
        wake(warp, warp.complete(lane, junk));
        wait();
        return warp.calls[lane].result;
    }

    // Lets every other thread that can run do so first. Returns whether there was one.
    bool give_way() {
        if (ready.empty()) return false;
        ready.add_last(rank);
        wait();
        return true;
    }

    void wake_converging() {
        for (int warp = 0; warp < warp_count; warp++) wake(warps[warp], warps[warp].complete_converging());
    }

    void note_return() { has_returned = true; }
    bool is_local(const void *address) const { return fibers.holds(address); }

private:
    // As floats: huge, NaN and hugely negative. A maximum or a minimum would hide any one of them.
    static constexpr unsigned char JUNK[] = {0x7b, 0xff, 0xfb};

    struct CudaThread {
        uint3 index;
        Context *fiber;  // only while it waits
    };

    FiberPool fibers;
    Context host, *running;
    Thread thread;
    void **arguments;
    CudaThread threads[MOST_THREADS] = {};
    Warp warps[MOST_THREADS / warpSize] = {};
    ReadyThreads ready;
    int size, warp_count, live, ran_to_the_end, at_barrier = 0, yes_votes = 0;
    bool has_returned;
    Site barrier_site;
    Votes votes;
    Bits junk;

    void wait() {
        CudaThread &self = threads[rank];
        Context *fiber = self.fiber = running;
        bool had_returned = has_returned;
        CudaThread &next = threads[rank = next_ready()];
        if (&next != &self) fiber->switch_to(*(running = next.fiber ? next.fiber : fibers.take()));
        self.fiber = nullptr;
        threadIdx = self.index;
        has_returned = had_returned;
    }

    int next_ready() {
        if (ready.empty()) wake_converging();
        if (ready.empty()) report_deadlock();
        return ready.take();
    }

    // As on a device, nobody waits for a thread that has exited.
    void retire() {
        Warp &warp = warps[rank / warpSize];
        warp.live &= ~(1u << rank % warpSize);
        live--;
        ran_to_the_end += !has_returned;
        FOR_EACH_LANE(lane, warp.waiting)
            if (warp.waiting >> lane & 1) wake(warp, warp.complete(lane, junk));
        if (at_barrier && at_barrier == live) release_barrier();
    }

    void release_barrier() {
        if (ran_to_the_end)
            fault("divergent_barrier",
                  "Only %d of the %d threads of block (%u, %u, %u) reach the barrier at %s:%d; %d branch around it. "
                  "Move the barrier out of the branch or loop that they do not share.",
                  at_barrier, size, blockIdx.x, blockIdx.y, blockIdx.z, barrier_site.file, barrier_site.line,
                  ran_to_the_end);
        votes = {yes_votes, at_barrier};
        at_barrier = yes_votes = 0;
        wake_everyone();
    }

    void wake(Warp &warp, unsigned lanes) {
        if (lanes) ready.add_first((&warp - warps) * warpSize, lanes, random);
    }

    void wake_everyone() {
        interval++;
        Permutation order(warp_count, random);
        for (int turn = 0; turn < warp_count; turn++) {
            Warp &warp = warps[order[turn]];
            wake(warp, warp.live);
        }
    }

    [[noreturn]] void report_two_barriers(Site other) const {
        fault("divergent_barrier",
              "Some threads of block (%u, %u, %u) wait at the barrier at %s:%d, and others at the one at %s:%d. "
              "Every thread of a block must reach the same barrier.",
              blockIdx.x, blockIdx.y, blockIdx.z, barrier_site.file, barrier_site.line, other.file, other.line);
    }

    [[noreturn]] void report_deadlock() const {
        const Warp *warp = std::find_if(warps, warps + warp_count, [](const Warp &one) { return one.waiting; });
        const Warp::Call &call = warp->calls[__builtin_ctz(warp->waiting)];
        fault("divergent_barrier",
              "The warp call at %s:%d names the lanes 0x%08x, but in warp %d of block (%u, %u, %u) some of them wait "
              "elsewhere. Every lane in the mask must make the same call with the same mask.",
              call.site.file, call.site.line, call.mask, int(warp - warps), blockIdx.x, blockIdx.y, blockIdx.z);
    }
};

}  // namespace kernelwright
