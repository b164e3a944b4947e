// The random orders in which blocks and threads run.
#pragma once

#include <stdint.h>

namespace kernelwright {

class Random {
public:
    explicit Random(uint64_t seed = 0) : state(seed) {}

    uint64_t next() {  // SplitMix64
        uint64_t bits = state += 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        return bits ^ bits >> 31;
    }
    uint64_t below(uint64_t limit) { return __uint128_t(next()) * limit >> 64; }

private:
    uint64_t state;
};

// Visits every number below `count` once: upwards, downwards or in strides.
class Permutation {
public:
    Permutation() = default;

    Permutation(uint64_t count, Random &random) : count(count) {
        switch (random.below(4)) {
        case 0: break;
        case 1: stride = offset = count - 1; break;
        default:
            offset = random.below(count);
            for (stride = 1 + random.below(count); !coprime(stride, count);) stride++;
        }
    }

    uint64_t operator[](uint64_t turn) const { return (__uint128_t(turn) * stride + offset) % count; }

private:
    static bool coprime(uint64_t one, uint64_t other) { return other ? coprime(other, one % other) : one == 1; }

    uint64_t count = 1, stride = 1, offset = 0;
};

// The threads that can run. Woken ones go first, so that a warp gets as far ahead as it may.
class ReadyThreads {
public:
    bool empty() const { return front == back; }
    unsigned size() const { return back - front; }
    void clear() { front = back; }
    int take() { return ranks[front++ % CAPACITY]; }
    void add_last(int rank) { ranks[back++ % CAPACITY] = rank; }

    void add_first(int first_rank, unsigned lanes, Random &random) {
        unsigned draw = random.next(), lane = draw, stride = draw >> 5 | 1;
        if (draw >> 10 & 1) lane = draw >> 11 & 1 ? 0 : 31, stride = lane | 1;  // straight up or down
        unsigned at = front;
        for (int turn = 0; turn < 32; turn++, lane += stride)
            if (lanes >> lane % 32 & 1) ranks[--at % CAPACITY] = first_rank + lane % 32;
        front = at;
    }

private:
    static constexpr unsigned CAPACITY = 2048;

    uint16_t ranks[CAPACITY];
    unsigned front = 0, back = 0;
};

}  // namespace kernelwright
