// The lanes of one warp, meeting for shuffles, votes, matches and reductions.
#pragma once

#include <algorithm>

#include "runtime.h"

namespace kernelwright {

#define FOR_EACH_LANE(lane, mask) \
    for (unsigned lanes_left = (mask), lane; \
         lanes_left && (lane = __builtin_ctz(lanes_left), true); lanes_left &= lanes_left - 1)

inline bool operator==(Site one, Site other) {
    return one.line == other.line && (one.file == other.file || !__builtin_strcmp(one.file, other.file));
}

struct Warp {
    struct Call {
        Collective kind;
        unsigned mask;
        int source_lane;
        Bits value, result;
        Site site;
    };

    unsigned live, waiting;
    Call calls[warpSize];

    // If the call that `lane` waits in has all its lanes, gives each its result and returns them.
    unsigned complete(int lane, Bits junk) {
        const Call &call = calls[lane];
        unsigned group = call.mask & live;
        if (group & ~waiting || call.kind == Collective::converge) return 0;
        FOR_EACH_LANE(other, group)
            if (calls[other].kind != call.kind || calls[other].mask != call.mask) return 0;
        if (call.kind == Collective::shuffle) {
            FOR_EACH_LANE(other, group) {
                int source = calls[other].source_lane;
                calls[other].result = group >> source & 1 ? calls[source].value : junk;
            }
        } else if (call.kind == Collective::match) {
            FOR_EACH_LANE(other, group) calls[other].result = {holding(calls[other].value.low, group), group};
        } else {
            unsigned result = call.kind == Collective::ballot ? holding(1, group) : reduced(call.kind, group);
            FOR_EACH_LANE(other, group) calls[other].result = {result, group};
        }
        waiting &= ~group;
        return group;
    }

    // __activemask: the lanes that have come to the same call by now count as converged.
    unsigned complete_converging() {
        unsigned converging = 0;
        FOR_EACH_LANE(lane, waiting) converging |= unsigned(calls[lane].kind == Collective::converge) << lane;
        FOR_EACH_LANE(lane, converging) {
            calls[lane].result = {};
            FOR_EACH_LANE(other, converging)
                calls[lane].result.low |= unsigned(calls[other].site == calls[lane].site) << other;
        }
        waiting &= ~converging;
        return converging;
    }

private:
    unsigned holding(unsigned long long value, unsigned group) const {
        unsigned lanes = 0;
        FOR_EACH_LANE(lane, group) lanes |= unsigned(calls[lane].value.low == value) << lane;
        return lanes;
    }

    // Signed and unsigned values both arrive extended to 64 bits.
    long long reduced(Collective kind, unsigned group) const {
        long long total = calls[__builtin_ctz(group)].value.low;
        FOR_EACH_LANE(lane, group & (group - 1)) {
            long long value = calls[lane].value.low;
            switch (kind) {
            case Collective::min: total = std::min(total, value); break;
            case Collective::max: total = std::max(total, value); break;
            case Collective::all_bits: total &= value; break;
            case Collective::any_bits: total |= value; break;
            case Collective::odd_bits: total ^= value; break;
            default: total += value;
            }
        }
        return total;
    }
};

}  // namespace kernelwright
