// One launch: hands its blocks to host threads in a random order.
#pragma once

#include <unistd.h>

#include <atomic>

#include "order.h"
#include "runtime.h"

namespace kernelwright {

class Grid {
public:
    const Thread thread;
    void **const arguments;
    const Request request;
    SharedMemory (*const shared_memory)();
    const uint64_t size = request.grid[0] * request.grid[1] * request.grid[2];

    Grid(Thread thread, void **arguments, const Request &request, SharedMemory (*shared_memory)())
        : thread(thread), arguments(arguments), request(request), shared_memory(shared_memory) {
        Random random(request.seed);
        order = Permutation(size, random);
    }

    // Sets blockIdx to a block that nobody has run, if there is one, and gives it a seed.
    bool claim(uint64_t &seed) {
        uint64_t turn = claimed.fetch_add(1, std::memory_order_relaxed);
        if (turn >= size) return false;
        uint64_t block = order[turn], row = block / gridDim.x;
        blockIdx = {unsigned(block % gridDim.x), unsigned(row % gridDim.y), unsigned(row / gridDim.y)};
        seed = Random(request.seed + block).next();
        return true;
    }

    // Holds this block back until other host threads have run a few, even on one core.
    void let_other_blocks_pass() {
        if (pauses_left.load(std::memory_order_relaxed) <= 0 || someone_pauses.exchange(true)) return;
        pauses_left--;
        uint64_t target = claimed + 3;
        for (int nap = 0; nap < MOST_NAPS && claimed < target && claimed <= size; nap++) usleep(50);
        someone_pauses = false;
    }

private:
    static constexpr int MOST_NAPS = 200;  // the others may be waiting for a lock that this block holds

    Permutation order;
    std::atomic<int> pauses_left{2};
    std::atomic<bool> someone_pauses{false};
    alignas(64) std::atomic<uint64_t> claimed{0};
};

}  // namespace kernelwright
