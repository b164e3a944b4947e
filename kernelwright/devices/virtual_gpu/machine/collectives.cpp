// Barriers, and the calls in which the lanes of a warp exchange values.
#include "block.h"

namespace kernelwright {
namespace {

void give_group(Warp &warp, u32 group) {
    FOR_EACH_LANE(lane, group) warp.calls[lane].value = group;
}

void give_shuffled(Warp &warp, u32 group) {
    Block &block = block_of(*warp.threads);
    u32 offered[WARP_SIZE];
    FOR_EACH_LANE(lane, group) offered[lane] = warp.calls[lane].value;
    FOR_EACH_LANE(lane, group) {
        Call &call = warp.calls[lane];
        if (group >> call.source_lane & 1) {
            call.value = offered[call.source_lane];
        } else {
            call.value = block.junk * 0x01010101u;
            block.note(block.unwritten_read(), warp.threads[lane], "shuffles from lane %u, at %s, which takes no part.",
                       call.source_lane, block.place(call.site));
        }
    }
}

u32 lanes_holding(const Warp &warp, u64 value, u32 group) {
    u32 lanes = 0;
    FOR_EACH_LANE(lane, group) lanes |= u32(warp.calls[lane].value == value) << lane;
    return lanes;
}

void give_ballot(Warp &warp, u32 group) {
    u64 votes = u64(group) << 32 | lanes_holding(warp, true, group);
    FOR_EACH_LANE(lane, group) warp.calls[lane].value = votes;
}

void give_matches(Warp &warp, u32 group) {
    u32 matches[WARP_SIZE];
    FOR_EACH_LANE(lane, group) matches[lane] = lanes_holding(warp, warp.calls[lane].value, group);
    FOR_EACH_LANE(lane, group) warp.calls[lane].value = u64(group) << 32 | matches[lane];
}

// Signed and unsigned values both arrive extended to 64 bits.
void give_reduced(Warp &warp, u32 group) {
    const Call &first = warp.calls[__builtin_ctz(group)];
    s64 total = first.value;
    FOR_EACH_LANE(lane, group & (group - 1)) {
        s64 value = warp.calls[lane].value;
        switch (first.variant) {
        case LEAST: total = value < total ? value : total; break;
        case GREATEST: total = value > total ? value : total; break;
        case AND: total &= value; break;
        case OR: total |= value; break;
        case XOR: total ^= value; break;
        default: total += value;
        }
    }
    FOR_EACH_LANE(lane, group) warp.calls[lane].value = total;
}

Votes as_votes(u64 both) { return {u32(both), u32(both >> 32)}; }

}  // namespace

Votes barrier(Thread &thread, u32 number, u32 count, bool waits, bool vote, bool one_place, u32 site) {
    return block_of(thread).barrier(thread, number, count, waits, vote, one_place, site);
}

u32 synchronise_warp(Thread &thread, u32 mask, u32 site) {
    return block_of(thread).meet(thread, {give_group, mask, site}).value;
}

// `limits` holds the last lane of a segment, and above it the bits of a lane that number its segment.
Shuffled shuffle(Thread &thread, Shuffle how, u32 value, u32 by, u32 limits, u32 mask, u32 site) {
    s32 lane = thread.rank % WARP_SIZE, step = by % WARP_SIZE, segment = limits >> 8 & 31;
    s32 first = lane & segment, bound = first | (limits & 31 & ~segment);
    s32 source = how == UP ? lane - step : how == DOWN ? lane + step : how == BUTTERFLY ? lane ^ step : first | (step & ~segment);
    bool is_in_range = how == UP ? source >= bound : source <= bound;
    Call call = {give_shuffled, mask, site, how, u32(is_in_range ? source : lane), value};
    return {u32(block_of(thread).meet(thread, call).value), is_in_range};
}

Votes ballot(Thread &thread, bool vote, u32 mask, u32 site) {
    return as_votes(block_of(thread).meet(thread, {give_ballot, mask, site, 0, 0, vote}).value);
}

Votes match(Thread &thread, u64 value, u32 mask, u32 site) {
    return as_votes(block_of(thread).meet(thread, {give_matches, mask, site, 0, 0, value}).value);
}

u32 reduce(Thread &thread, Combination how, s64 value, u32 mask, u32 site) {
    return block_of(thread).meet(thread, {give_reduced, mask, site, how, 0, u64(value)}).value;
}

u32 active_lanes(Thread &thread, u32 site) { return block_of(thread).meet(thread, {nullptr, ALL_LANES, site}).value; }

}  // namespace kernelwright
