// cp.async and mbarrier. A copy spoils its destination at once, and arrives only when it is waited for: a device may
// deliver it at any time between the two.
#include "access.h"

namespace kernelwright {
namespace {

constexpr u32 MAX_COUNT = (1 << 20) - 1;
constexpr u64 MAX_FRUITLESS_WAITS = 1 << 21;

struct State {
    u64 pending : 20, expected : 20;
    s64 bytes : 21;
    u64 marker : 2, parity : 1;  // no byte of junk has the marker
};

constexpr u32 INITIALISED = 1;

void deliver(Block &block, u32 rank, u32 count, u16 writer) {
    List<Copy> &pending = block.copies[rank].pending;
    for (u32 at = 0; at < count; at++) {
        const Copy &copy = pending[at];
        memcpy(block.shared.bytes + copy.offset, copy.bytes, copy.size);
        note_shared_write(block, copy.offset, copy.size, writer, copy.site);
    }
    pending.remove(0, count);
}

State &state_at(Thread &thread, u32 barrier, u32 site) {
    Block &block = block_of(thread);
    State &state = *reinterpret_cast<State *>(block.shared.bytes + shared_offset(thread, UPDATE, barrier, 8, site));
    if (state.marker != INITIALISED)
        block.fault(Fault::divergent_barrier, &thread, "uses an mbarrier that is not initialised, at %s. Initialise it, "
                    "and then synchronise the block.", block.place(site));
    return state;
}

State state_in(u64 token) {
    State state;
    memcpy(&state, &token, sizeof state);
    return state;
}

void complete_phase_if_due(Block &block, State &state) {
    block.fruitless_waits = 0;
    if (!state.pending && !state.bytes) state.parity ^= 1, state.pending = state.expected;
}

}  // namespace

void start_copy(Thread &thread, u32 to, u64 from, u32 size, u32 source_size, u32 site) {
    Block &block = block_of(thread);
    if (source_size > size)
        block.fault(Fault::illegal_instruction, &thread, "copies %u bytes into %u, at %s.", source_size, size, block.place(site));
    Copies &copies = block.copies[thread.rank];
    Copy copy = {{}, 0, size, copies.groups, site};
    if (source_size) memcpy(copy.bytes, reach(thread, GLOBAL, LOAD, from, source_size, size, site), source_size);
    char *target = reach(thread, SHARED, COLLECTIVE_STORE, to, size, size, site);
    copy.offset = target - block.shared.bytes;
    memset(target, block.junk, size);
    note_shared_write(block, copy.offset, size, SharedMemory::IN_FLIGHT, site);
    copies.pending.add(copy);
    copies.started++;
}

void commit_copies(Thread &thread) { block_of(thread).copies[thread.rank].groups++; }

// With ~0u for `groups_left`, even the copies that were never committed arrive.
void await_copies(Thread &thread, u32 groups_left) {
    Block &block = block_of(thread);
    const Copies &copies = block.copies[thread.rank];
    u32 count = 0;
    while (count < copies.pending.size && (!~groups_left || copies.groups - copies.pending[count].group > groups_left)) count++;
    deliver(block, thread.rank, count, thread.rank);
}

void arrive_after_copies(Thread &thread, u32 barrier, bool adds_one, u32 site) {
    Block &block = block_of(thread);
    state_at(thread, barrier, site).pending += adds_one;
    block.promises.add({thread.rank, barrier, site, block.copies[thread.rank].started});
}

void mbarrier_init(Thread &thread, u32 barrier, u32 count, u32 site) {
    Block &block = block_of(thread);
    if (!count || count > MAX_COUNT)
        block.fault(Fault::illegal_instruction, &thread, "gives an mbarrier the count %u, at %s.", count, block.place(site));
    *reinterpret_cast<State *>(to_store<SHARED>(thread, barrier, 8, site)) = {count, count, 0, INITIALISED, 0};
}

void mbarrier_invalidate(Thread &thread, u32 barrier, u32 site) { state_at(thread, barrier, site) = {}; }

void mbarrier_expect(Thread &thread, u32 barrier, s32 bytes, u32 site) {
    State &state = state_at(thread, barrier, site);
    state.bytes += bytes;
    complete_phase_if_due(block_of(thread), state);
}

u64 mbarrier_arrive(Thread &thread, u32 barrier, u32 count, bool drops, u32 site) {
    Block &block = block_of(thread);
    State &state = state_at(thread, barrier, site), before = state;
    if (count > state.pending)
        block.fault(Fault::divergent_barrier, &thread, "arrives at an mbarrier more often than its count of %u, at %s.",
                    u32(state.expected), block.place(site));
    state.pending -= count;
    if (drops) state.expected -= count;
    complete_phase_if_due(block, state);
    u64 token;
    memcpy(&token, &before, sizeof token);
    return token;
}

bool mbarrier_has_passed(Thread &thread, u32 barrier, u32 parity, u32 site) {
    Block &block = block_of(thread);
    const State &state = state_at(thread, barrier, site);
    for (u32 at = 0; at < block.promises.size && state.parity == parity % 2;) {
        Promise promise = block.promises[at];
        if (promise.barrier != barrier) {
            at++;
            continue;
        }
        block.promises.remove(at, 1);
        const Copies &copies = block.copies[promise.rank];
        u64 arrived = copies.started - copies.pending.size;
        if (copies.pending.size && promise.copies > arrived) deliver(block, promise.rank, promise.copies - arrived, promise.rank);
        mbarrier_arrive(thread, barrier, 1, false, promise.site);
    }
    if (state.parity != parity % 2) return block.order_memory(), true;
    if (++block.fruitless_waits > MAX_FRUITLESS_WAITS)
        block.fault(Fault::divergent_barrier, &thread, "waits for ever at the mbarrier at %s: its phase lacks %u of %u "
                    "arrivals.", block.place(site), u32(state.pending), u32(state.expected));
    if (block.fruitless_waits % MAX_THREADS == 0) block.wake_converging();
    block.give_way(thread);
    return false;
}

u32 mbarrier_parity(u64 state) { return state_in(state).parity; }
u32 mbarrier_pending(u64 state) { return state_in(state).pending; }

}  // namespace kernelwright
