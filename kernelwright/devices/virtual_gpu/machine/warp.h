// The lanes of one warp, meeting for shuffles, votes, reductions and matrices.
#pragma once

#include "kernel.h"

namespace kernelwright {

#define FOR_EACH_LANE(lane, mask) \
    for (u32 lanes_left = (mask), lane; \
         lanes_left && (lane = __builtin_ctz(lanes_left), true); lanes_left &= lanes_left - 1)

constexpr u32 WARP_SIZE = 32, ALL_LANES = ~0u, BARRIERS = 16;

struct Warp;

// What one lane brings to a meeting. The last to come runs `finish`, which gives every lane its result.
struct Call {
    void (*finish)(Warp &, u32 group);  // null for a lane that only asks who else is here
    u32 mask, site;
    u32 variant;  // lanes meet only if they agree on this too
    u32 source_lane;
    u64 value;
    void *data;
};

struct Warp {
    Thread *threads;
    u32 live, waiting;
    u32 ordered_at;  // the block's clock at its last meeting
    u32 gathering[BARRIERS], held[BARRIERS];  // lanes at a barrier, before and after the rest of the warp has come
    Call calls[WARP_SIZE];

    // The lanes of the meeting that `lane` waits in, if they have all come.
    u32 complete_group(u32 lane) const {
        const Call &call = calls[lane];
        u32 group = call.mask & live;
        if (group & ~waiting || !call.finish) return 0;
        FOR_EACH_LANE(other, group) {
            const Call &theirs = calls[other];
            if (theirs.finish != call.finish || theirs.mask != call.mask || theirs.variant != call.variant) return 0;
        }
        return group;
    }

    // activemask: the lanes that have come to the same instruction by now count as converged.
    u32 complete_converging() {
        u32 converging = 0;
        FOR_EACH_LANE(lane, waiting) converging |= u32(!calls[lane].finish) << lane;
        FOR_EACH_LANE(lane, converging) {
            calls[lane].value = 0;
            FOR_EACH_LANE(other, converging) calls[lane].value |= u32(calls[other].site == calls[lane].site) << other;
        }
        waiting &= ~converging;
        return converging;
    }
};

}  // namespace kernelwright
