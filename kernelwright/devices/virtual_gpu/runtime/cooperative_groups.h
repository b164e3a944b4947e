// Cooperative groups within a block: the block itself, tiles of a warp, and coalesced threads.
#pragma once

namespace cooperative_groups {

class thread_group {
public:
    unsigned size() const { return lanes ? __popc(lanes) : blockDim.x * blockDim.y * blockDim.z; }
    unsigned num_threads() const { return size(); }
    unsigned thread_rank() const {
        return lanes ? __popc(lanes & ((1u << kernelwright::lane()) - 1)) : kernelwright::thread_rank();
    }
    void sync(KERNELWRIGHT_SITE) const { lanes ? __syncwarp(lanes, site) : __syncthreads(site); }

protected:
    explicit thread_group(unsigned lanes) : lanes(lanes) {}

    unsigned lanes;  // none for the whole block
};

struct thread_block : thread_group {
    thread_block() : thread_group(0) {}
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
};

class coalesced_group : public thread_group {
public:
    explicit coalesced_group(unsigned lanes, unsigned index = 0, unsigned siblings = 1)
        : thread_group(lanes), index(index), siblings(siblings) {}

    unsigned meta_group_rank() const { return index; }
    unsigned meta_group_size() const { return siblings; }

    template <class T> T shfl(T value, unsigned rank, KERNELWRIGHT_SITE) const {
        struct Words { unsigned long long at[(sizeof(T) + 7) / 8]; } words = kernelwright::same_bits<Words>(value);
        for (auto &word : words.at) word = __shfl_sync(lanes, word, lane_of(rank % size()), warpSize, site);
        __builtin_memcpy(static_cast<void *>(&value), &words, sizeof value);
        return value;
    }
    template <class T> T shfl_up(T value, unsigned by, KERNELWRIGHT_SITE) const {
        return shfl(value, or_own(thread_rank() - by), site);
    }
    template <class T> T shfl_down(T value, unsigned by, KERNELWRIGHT_SITE) const {
        return shfl(value, or_own(thread_rank() + by), site);
    }
    template <class T> T shfl_xor(T value, unsigned bits, KERNELWRIGHT_SITE) const {
        return shfl(value, or_own(thread_rank() ^ bits), site);
    }
    int any(int vote, KERNELWRIGHT_SITE) const { return __any_sync(lanes, vote, site); }
    int all(int vote, KERNELWRIGHT_SITE) const { return __all_sync(lanes, vote, site); }
    unsigned ballot(int vote, KERNELWRIGHT_SITE) const { return by_rank(__ballot_sync(lanes, vote, site)); }
    template <class T> unsigned match_any(T value, KERNELWRIGHT_SITE) const {
        return by_rank(__match_any_sync(lanes, value, site));
    }

private:
    unsigned index, siblings;

    unsigned or_own(unsigned rank) const { return rank < size() ? rank : thread_rank(); }

    int lane_of(unsigned rank) const {
        unsigned rest = lanes;
        while (rank--) rest &= rest - 1;
        return __builtin_ctz(rest);
    }

    unsigned by_rank(unsigned chosen) const {
        unsigned ranks = 0;
        for (unsigned rank = 0, rest = lanes; rest; rank++, rest &= rest - 1)
            ranks |= unsigned((chosen & rest & -rest) != 0) << rank;
        return ranks;
    }
};

inline coalesced_group tiled_partition(const thread_group &parent, unsigned size) {
    unsigned lanes = ~0u >> (warpSize - size) << (kernelwright::lane() & -size);
    return coalesced_group(lanes, parent.thread_rank() / size, (parent.size() + size - 1) / size);
}

template <unsigned threads, class Parent = void> struct thread_block_tile : coalesced_group {
    static_assert(threads <= warpSize, "kernelwright lacks 'thread_block_tile of more than 32 threads'");

    thread_block_tile(const coalesced_group &tile) : coalesced_group(tile) {}
    static constexpr unsigned size() { return threads; }
    static constexpr unsigned num_threads() { return threads; }
};

template <unsigned threads> thread_block_tile<threads> tiled_partition(const thread_group &parent) {
    return tiled_partition(parent, threads);
}

// A grid knows its ranks, but cannot synchronise: its blocks do not all run at once.
struct grid_group {
    static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long block_rank() {
        return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static unsigned long long size() { return num_blocks() * thread_block().size(); }
    static unsigned long long num_threads() { return size(); }
    static unsigned long long thread_rank() {
        return block_rank() * thread_block().size() + kernelwright::thread_rank();
    }
    template <bool can = false> static void sync() { static_assert(can, "kernelwright lacks 'grid synchronisation'"); }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline coalesced_group coalesced_threads(KERNELWRIGHT_SITE) { return coalesced_group(__activemask(site)); }
inline void sync(const thread_group &group, KERNELWRIGHT_SITE) { group.sync(site); }
template <bool can = false> void sync(const grid_group &grid) { grid.sync<can>(); }

#define KERNELWRIGHT_COMBINER(name, formula) \
    template <class T> struct name { T operator()(T a, T b) const { return formula; } };
KERNELWRIGHT_COMBINER(plus, a + b)
KERNELWRIGHT_COMBINER(less, b < a ? b : a)
KERNELWRIGHT_COMBINER(greater, a < b ? b : a)
KERNELWRIGHT_COMBINER(bit_and, a & b)
KERNELWRIGHT_COMBINER(bit_or, a | b)
KERNELWRIGHT_COMBINER(bit_xor, a ^ b)

template <class T, class Combine = plus<T>>
T inclusive_scan(const coalesced_group &group, T value, Combine combine = {}, KERNELWRIGHT_SITE) {
    for (unsigned by = 1; by < group.size(); by *= 2) {
        T earlier = group.shfl_up(value, by, site);
        if (group.thread_rank() >= by) value = combine(earlier, value);
    }
    return value;
}

template <class T, class Combine = plus<T>>
T exclusive_scan(const coalesced_group &group, T value, Combine combine = {}, KERNELWRIGHT_SITE) {
    T earlier = group.shfl_up(inclusive_scan(group, value, combine, site), 1, site);
    return group.thread_rank() ? earlier : T();
}

template <class T, class Combine> T reduce(const coalesced_group &group, T value, Combine combine, KERNELWRIGHT_SITE) {
    return group.shfl(inclusive_scan(group, value, combine, site), group.size() - 1, site);
}

}  // namespace cooperative_groups
