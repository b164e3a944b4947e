#include "access.h"

#include "allocations.h"

#define INLINE inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(bool(condition), 0)

namespace kernelwright {
namespace {

constexpr u64 REACH_OF_AN_INDEX = 1ull << 36;  // further from any array, a pointer is simply wild
constexpr u32 ACCESSES_PER_TURN = 1024;

const char *verb(Access access) { return access == LOAD ? "reads" : access == UPDATE ? "updates" : "writes"; }

[[noreturn]] void report_misaligned(Thread &thread, u64 address, u32 alignment, u32 site) {
    Block &block = block_of(thread);
    block.fault(Fault::misaligned_address, nullptr,
                "Misaligned address at %s: the access needs a multiple of %u bytes, and is %llu past one. "
                "Use vector types only where the offset is a multiple of their size.",
                block.place(site), alignment, address % alignment);
}

[[noreturn]] void report_outside(Thread &thread, Access access, s64 offset, u32 size, const char *name, u64 limit, u32 site) {
    Block &block = block_of(thread);
    block.fault(Fault::out_of_bounds, &thread, "%s %s of %s, at %s: %u bytes from byte %lld, where it has %llu.",
                verb(access), offset < 0 ? "before the start" : "past the end", name, block.place(site), size, offset, limit);
}

__attribute__((noinline)) const Allocation &find_elsewhere(Thread &thread, Access access, u64 address, u32 size, u32 site) {
    if (const Allocation *mapped = allocation_holding(address, size)) return *mapped;
    const Allocation *overrun = host_mapping_near(address);
    const Allocation &near = overrun ? *overrun : range_of(address);
    if (near.name && address - near.start + REACH_OF_AN_INDEX < near.size + 2 * REACH_OF_AN_INDEX)
        report_outside(thread, access, address - near.start, size, near.name, near.size, site);
    Block &block = block_of(thread);
    block.fault(Fault::illegal_address, &thread, "%s the address 0x%llx, at %s, where nothing is allocated.",
                verb(access), address, block.place(site));
}

__attribute__((noinline)) void track_written(Thread &thread, Access access, const Allocation &allocation, u64 address,
                                             u32 size, u32 site) {
    Block &block = block_of(thread);
    if ((access == LOAD || access == UPDATE) && !allocation.was_written(address, size))
        block.note(block.unwritten_scratch(), thread, "reads byte %llu of %s, at %s, which was never written.",
                   address - allocation.start, allocation.name, block.place(site));
    if (access != LOAD) allocation.note_written(address, size);
}

__attribute__((noinline)) void count(Thread &thread, Access access, Traffic::Kind kind, u64 address, u32 size, u32 site) {
    Block &block = block_of(thread);
    block.traffic.record(thread.rank, site, kind, address, size, block.counts);
    if (access == UPDATE && kind == Traffic::GLOBAL_STORE)
        block.traffic.record(thread.rank, site, Traffic::GLOBAL_LOAD, address, size, block.counts);
}

// While traffic is counted, no lane may get so far ahead that its warp's requests pile up.
INLINE void keep_lanes_together(Thread &thread) {
    Block &block = block_of(thread);
    if (UNLIKELY(block.counts_traffic) && ++block.ticks % ACCESSES_PER_TURN == 0) block.give_way(thread);
}

// True if another thread of this block wrote last, with no barrier since.
__attribute__((noinline)) bool contend(Thread &thread, const Interleaver::Write &last, const Allocation &allocation, u32 site) {
    Block &block = block_of(thread);
    bool by_other_block = last.clock < block.started_at;
    if (!by_other_block && block.is_ordered(last.clock, last.rank, thread.rank)) return false;
    if (!block.interleaver.has_ordered_blocks && !allocation.visits)
        block.note(block.race(), thread, "writes byte %llu of %s, at %s, which another %s writes too, with no atomic.",
                   last.address - allocation.start, allocation.name, block.place(site), by_other_block ? "block" : "thread");
    by_other_block ? block.launch_grid->let_other_blocks_pass() : block.give_way(thread);
    return !by_other_block;
}

template <Access access, bool is_counted = true>
INLINE char *reach_global(Thread &thread, u64 address, u32 size, u32 alignment, u32 site) {
    Block &block = block_of(thread);
    if (UNLIKELY(address & (alignment - 1))) report_misaligned(thread, address, alignment, site);
    const Allocation *allocation = &range_of(address);
    if (u64 offset = address - allocation->start; UNLIKELY(offset >= allocation->size || size > allocation->size - offset))
        allocation = &find_elsewhere(thread, access, address, size, site);
    if (UNLIKELY(allocation->written)) track_written(thread, access, *allocation, address, size, site);
    if (is_counted && UNLIKELY(block.counts_traffic))
        count(thread, access, access == LOAD ? Traffic::GLOBAL_LOAD : Traffic::GLOBAL_STORE, address, size, site);
    if (access == UPDATE) block.interleaver.has_ordered_blocks = true;
    bool is_contended = false;
    if (access == STORE) {
        Interleaver::Write last = block.interleaver.exchange({address, block.clock, thread.rank});
        if (UNLIKELY(last.address == address)) is_contended = contend(thread, last, *allocation, site);
        if (UNLIKELY(block.interleaver.interrupts_anyway())) block.give_way(thread);
    }
    if (UNLIKELY(allocation->visits)) visit(thread, access, *allocation, address - allocation->start, size, is_contended, site);
    return allocation->bytes + (address - allocation->start);
}

INLINE u32 offset_in_shared(Thread &thread, Access access, u32 address, u32 size, u32 alignment, u32 site) {
    Block &block = block_of(thread);
    if (UNLIKELY(address & (alignment - 1))) report_misaligned(thread, address, alignment, site);
    const SharedVariable &variable = block.shared.windows[address >> WINDOW_BITS];
    s32 offset = address - shared_address(address >> WINDOW_BITS);
    if (UNLIKELY(offset < 0 || offset + size > variable.size)) {
        if (variable.name) report_outside(thread, access, offset, size, variable.name, variable.size, site);
        block.fault(Fault::out_of_bounds, &thread, "%s far outside its block's shared memory, at %s.", verb(access),
                    block.place(site));
    }
    return variable.offset + offset;
}

INLINE u8 bytes_in_word(u32 offset, u32 size) { return size >= 4 ? 0xf : ((1 << size) - 1) << offset % 4; }

// The words are the same whichever of the two ran first.
void note_race(Block &block, u32 reader, u32 window, u32 read_site, u32 write_site) {
    block.note(block.race(), block.warps[reader / WARP_SIZE].threads[reader % WARP_SIZE],
               "reads %s, at %s, with no barrier between that and another thread's write there, at %s.",
               block.shared.windows[window].name, block.place(read_site), block.place(write_site));
}

__attribute__((noinline)) void note_suspect_read(Thread &thread, const SharedMemory::Word &word, u8 bytes, u32 address, u32 site) {
    Block &block = block_of(thread);
    const char *name = block.shared.windows[address >> WINDOW_BITS].name;
    if (word.clock < block.started_at || bytes & ~word.written)
        block.note(block.unwritten_read(), thread, "reads byte %u of %s, at %s, which no thread had written.",
                   address - shared_address(address >> WINDOW_BITS), name, block.place(site));
    else if (!(bytes & word.last_written) || word.writer == SharedMemory::ATOMIC) return;
    else if (word.writer == SharedMemory::IN_FLIGHT)
        block.note(block.race(), thread, "reads %s, at %s, while the asynchronous copy at %s is still under way there.",
                   name, block.place(site), block.place(word.site));
    else if (!block.is_ordered(word.clock, word.writer, thread.rank))
        note_race(block, thread.rank, address >> WINDOW_BITS, site, word.site);
}

INLINE void note_early_read(Block &block, const SharedMemory::Read &read, u8 bytes, u32 writer, u32 site) {
    if (UNLIKELY(bytes & read.bytes && !block.is_ordered(read.clock, read.reader, writer)))
        note_race(block, read.reader, read.window, read.site, site);
}

void note_lost_update(Thread &thread, const SharedMemory::Word &word, u8 bytes, u32 address, u32 site) {
    Block &block = block_of(thread);
    if (bytes & word.last_written && word.writer < MAX_THREADS && !block.is_ordered(word.clock, word.writer, thread.rank))
        block.note(block.race(), thread, "reads and then writes %s, at %s, where another thread writes too, with no atomic.",
                   block.shared.windows[address >> WINDOW_BITS].name, block.place(site));
}

INLINE void write_words(Block &block, u32 offset, u32 size, u16 writer, u32 site) {
    u8 bytes = bytes_in_word(offset, size);
    for (u32 at = offset / 4; 4 * at < offset + size; at++) {
        if (writer < MAX_THREADS) {
            note_early_read(block, block.shared.reads[at].last, bytes, writer, site);
            note_early_read(block, block.shared.reads[at].by_another, bytes, writer, site);
        }
        SharedMemory::Word &word = block.shared.words[at];
        word = {block.clock, site, writer, u8(word.clock < block.started_at ? bytes : word.written | bytes), bytes};
    }
}

template <Access access> INLINE char *reach_shared(Thread &thread, u32 address, u32 size, u32 alignment, u32 site) {
    Block &block = block_of(thread);
    u32 offset = offset_in_shared(thread, access, address, size, alignment, site);
    u8 bytes = bytes_in_word(offset, size);
    if (UNLIKELY(block.counts_traffic)) count(thread, access, Traffic::SHARED_ACCESS, offset, size, site);
    if (block.trusts_shared_memory) return block.shared.bytes + offset;
    if (access == LOAD || access == UPDATE)
        for (u32 at = offset / 4; 4 * at < offset + size; at++) {
            const SharedMemory::Word &word = block.shared.words[at];
            bool is_settled = word.clock < block.ordered_at ? word.writer != SharedMemory::IN_FLIGHT : word.writer == thread.rank;
            if (UNLIKELY(!is_settled || word.clock < block.started_at || bytes & ~word.written))
                note_suspect_read(thread, word, bytes, address + 4 * (at - offset / 4), site);
            if (access == LOAD) block.shared.reads[at].add({block.clock, site, u16(thread.rank), u16(address >> WINDOW_BITS), bytes});
        }
    if (access == STORE) {
        const SharedMemory::Word &word = block.shared.words[offset / 4];
        bool is_contended = word.clock >= block.ordered_at && word.writer != thread.rank && bytes & word.last_written;
        if (UNLIKELY(is_contended || block.interleaver.interrupts_anyway())) {
            block.give_way(thread);
            if (thread.last_shared_read == address) note_lost_update(thread, word, bytes, address, site);
        }
    }
    if (access == LOAD) thread.last_shared_read = address;
    if (access != LOAD) write_words(block, offset, size, access == UPDATE ? SharedMemory::ATOMIC : thread.rank, site);
    return block.shared.bytes + offset;
}

INLINE char *reach_local(Thread &thread, Access access, u32 address, u32 size, u32 alignment, u32 site) {
    if (UNLIKELY(address & (alignment - 1))) report_misaligned(thread, address, alignment, site);
    s32 offset = address - LOCAL_START;
    if (UNLIKELY(offset < 0 || offset + size > thread.local_bytes))
        report_outside(thread, access, offset, size, "its local memory", thread.local_bytes, site);
    return thread.fiber->local_memory + offset;
}

template <Access access> INLINE char *reach_in(Thread &thread, Space space, u64 address, u32 size, u32 alignment, u32 site) {
    if (space == SHARED || (space == GENERIC && is_generic_shared(address)))
        return reach_shared<access>(thread, address, size, alignment, site);
    if (space == LOCAL || (space == GENERIC && address >> 32 == GENERIC_LOCAL >> 32))
        return reach_local(thread, access, address, size, alignment, site);
    if (space == CONSTANT) return reach_global<access, false>(thread, address, size, alignment, site);
    return reach_global<access>(thread, address, size, alignment, site);
}

}  // namespace

template <Space space> const char *to_load(Thread &thread, u64 address, u32 size, u32 site) {
    keep_lanes_together(thread);
    return reach_in<LOAD>(thread, space, address, size, size, site);
}

template <Space space> char *to_store(Thread &thread, u64 address, u32 size, u32 site) {
    keep_lanes_together(thread);
    return reach_in<STORE>(thread, space, address, size, size, site);
}

#define INSTANTIATE(space) \
    template const char *to_load<space>(Thread &, u64, u32, u32); \
    template char *to_store<space>(Thread &, u64, u32, u32);
INSTANTIATE(GENERIC) INSTANTIATE(GLOBAL) INSTANTIATE(SHARED) INSTANTIATE(LOCAL)
template const char *to_load<CONSTANT>(Thread &, u64, u32, u32);

char *reach(Thread &thread, Space space, Access access, u64 address, u32 size, u32 alignment, u32 site) {
    if (access == LOAD) return reach_in<LOAD>(thread, space, address, size, alignment, site);
    if (access == UPDATE) return reach_in<UPDATE>(thread, space, address, size, alignment, site);
    return reach_in<COLLECTIVE_STORE>(thread, space, address, size, alignment, site);
}

u32 shared_offset(Thread &thread, Access access, u32 address, u32 size, u32 site) {
    return offset_in_shared(thread, access, address, size, size, site);
}

void note_shared_write(Block &block, u32 offset, u32 size, u16 writer, u32 site) {
    write_words(block, offset, size, writer, site);
}

// Every call begins with this, so it also stops a recursion before the host's stack overflows.
u32 push_local(Thread &thread, u64 bytes, u32 alignment, u32 site) {
    Block &block = block_of(thread);
    u64 start = (thread.local_bytes + alignment - 1) / alignment * alignment;
    if (bytes > LOCAL_BYTES || start + bytes > LOCAL_BYTES || __builtin_frame_address(0) < thread.fiber->stack_limit)
        block.fault(Fault::stack_overflow, &thread, "overflows its stack, at %s.", block.place(site));
    memset(thread.fiber->local_memory + start, block.junk, bytes);
    thread.local_bytes = start + bytes;
    return LOCAL_START + start;
}

}  // namespace kernelwright
