#include "traffic.h"

#include "warp.h"

namespace kernelwright {
namespace {

constexpr u32 SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4, MAX_OPEN = 4096;

// Adds `value` to the set, and says whether it is new.
bool add_to(u64 *set, u32 &size, u64 value) {
    for (u32 at = size; at--;)
        if (set[at] == value) return false;
    set[size++] = value;
    return true;
}

}  // namespace

void Traffic::record(u32 rank, u32 site, Kind kind, u64 address, u32 size, Counts &counts) {
    List<Queue *> &of_warp = queues[rank / 32];
    u32 key = 3 * site + kind, lane = rank % 32;
    while (of_warp.size <= key) of_warp.add(nullptr);
    Queue &queue = *(of_warp[key] ? of_warp[key] : of_warp[key] = new Queue());
    if (!queue.is_in_use) queue.is_in_use = true, in_use.add(&queue);
    if (queue.passes[lane] < queue.settled) queue.passes[lane] = queue.settled;
    if (queue.passes[lane] == queue.open.size) queue.open.add({{}, 0, u8(size), kind});
    Request &request = queue.open[queue.passes[lane]++];
    request.addresses[lane] = address, request.lanes |= 1u << lane;
    while (queue.settled < queue.open.size && (!~queue.open[queue.settled].lanes || queue.open.size - queue.settled > MAX_OPEN))
        count(queue.open[queue.settled++], counts);
    if (queue.settled < MAX_OPEN && queue.settled < queue.open.size) return;
    for (u32 &passes : queue.passes) passes = passes > queue.settled ? passes - queue.settled : 0;
    queue.open.remove(0, queue.settled);
    queue.settled = 0;
}

void Traffic::settle(Counts &counts) {
    for (Queue *queue : in_use) {
        for (u32 at = queue->settled; at < queue->open.size; at++) count(queue->open[at], counts);
        queue->open.size = 0;
        *queue = {queue->open, 0, {}, false};
    }
    in_use.size = 0;
}

void Traffic::count(const Request &request, Counts &counts) {
    u64 seen[32];
    if (request.kind != SHARED_ACCESS) {
        u32 sectors = 0;
        FOR_EACH_LANE(lane, request.lanes) add_to(seen, sectors, request.addresses[lane] / SECTOR_BYTES);
        bool loads = request.kind == GLOBAL_LOAD;
        (loads ? counts.bytes_loaded : counts.bytes_stored) += request.size * __builtin_popcount(request.lanes);
        (loads ? counts.sectors_loaded : counts.sectors_stored) += sectors;
        return;
    }
    // The banks serve 128 bytes at a time: a warp of words, half a warp of pairs, or a quarter of quadruples.
    u32 unit = request.size > BANK_BYTES ? request.size : BANK_BYTES, together = BANKS * BANK_BYTES / unit;
    counts.shared_requests++;
    for (u32 first = 0; first < 32; first += together) {
        u32 distinct = 0, in_bank[BANKS] = {}, worst = 1;
        FOR_EACH_LANE(lane, request.lanes & ~0u >> (32 - together) << first) {
            u64 place = request.addresses[lane] / unit;
            if (add_to(seen, distinct, place) && ++in_bank[place % together] > worst) worst++;
        }
        counts.bank_conflicts += worst - 1;
    }
}

}  // namespace kernelwright
