// What translated PTX calls. It includes no system header and defines little, so that a kernel compiles quickly.
// A `site` numbers an instruction; Image::places says where in the source it is.
#pragma once

#include "floats.h"
#include "image.h"
#include "integers.h"

namespace kernelwright {

// Where each space lies among generic addresses. Shared and local addresses themselves have 32 bits.
constexpr u64 GENERIC_SHARED = 0x80ull << 40, GENERIC_LOCAL = 0x81ull << 40, FUNCTIONS = 0x82ull << 40;

// Each shared variable lies in the middle of a window of its own, so that no overrun reaches another.
constexpr u32 WINDOW_BITS = 20, WINDOWS = 1 << (32 - WINDOW_BITS), DYNAMIC_WINDOW = 1;
constexpr u32 shared_address(u32 window) { return (2 * window + 1) << (WINDOW_BITS - 1); }

struct Triple {
    u32 x, y, z;
};

struct BlockFacts {
    Triple index, size, grid;
    u32 dynamic_shared_bytes;
    const char *parameters;
    u64 parameters_address;
    u64 grid_workspace;  // where cooperative groups keep the grid's barrier, or 0
};

struct Thread {
    Triple index;
    u32 rank;
    BlockFacts *block;
    u64 instructions, last_polled;
    u32 local_bytes;  // in use, from the start of its local memory
    u32 last_shared_read;
    bool has_returned, has_exited, carry;
    struct Fiber *fiber;
};

enum __attribute__((visibility("default"))) Space { GENERIC, GLOBAL, SHARED, LOCAL, CONSTANT };
enum Combination { SUM, LEAST, GREATEST, AND, OR, XOR, EXCHANGE, COMPARE_AND_SWAP, INCREMENT, DECREMENT };
enum Shuffle { UP, DOWN, BUTTERFLY, INDEXED };

struct Atomic {
    Combination operation;
    u8 bytes;
    bool is_signed, is_float;
    Format format;
};

struct Votes {
    u32 yes, voters;
};

struct Shuffled {
    u32 value;
    bool is_in_range;
};

// A matrix that is spread over the registers of a warp.
struct Fragment {
    enum Role : u8 { A, B, ACCUMULATOR } role;
    u8 bits;  // of an element
    bool is_float, is_signed;
    Format format;
    u16 rows, columns;  // for B, those of its transpose
    u16 bytes;          // in each lane
};

struct Product {
    Fragment a, b, c, d;
    u32 mode;
    bool counts_differences;  // .xor.popc
    bool a_is_by_columns, b_is_by_rows;  // only m8n8k4 on halves heeds them
};

#pragma GCC visibility push(default)

// The host's bytes for an access. They fault unless it is in bounds, and aligned to its size.
template <Space> __attribute__((visibility("default"))) const char *to_load(Thread &, u64 address, u32 size, u32 site);
template <Space> __attribute__((visibility("default"))) char *to_store(Thread &, u64 address, u32 size, u32 site);
u128 atomic(Thread &, Space, u64 address, Atomic, u128 operand, u128 replacement, u32 site);
void before_poll(Thread &);
void before_poll(Thread &, u64 global_or_generic_address);
void fence(Thread &);
u32 push_local(Thread &, u64 bytes, u32 alignment, u32 site);
void initialise(u64 address, const void *bytes, u64 size);

void start_copy(Thread &, u32 to, u64 from, u32 size, u32 source_size, u32 site);
void commit_copies(Thread &);
void await_copies(Thread &, u32 groups_left);
void arrive_after_copies(Thread &, u32 barrier, bool adds_one, u32 site);

void mbarrier_init(Thread &, u32 barrier, u32 count, u32 site);
void mbarrier_invalidate(Thread &, u32 barrier, u32 site);
void mbarrier_expect(Thread &, u32 barrier, s32 bytes, u32 site);
u64 mbarrier_arrive(Thread &, u32 barrier, u32 count, bool drops, u32 site);
bool mbarrier_has_passed(Thread &, u32 barrier, u32 parity, u32 site);
u32 mbarrier_parity(u64 state);
u32 mbarrier_pending(u64 state);

// `count` is 0 for the whole block. With `one_place`, all threads must come from one line of the source.
Votes barrier(Thread &, u32 number, u32 count, bool waits, bool vote, bool one_place, u32 site);

u32 synchronise_warp(Thread &, u32 mask, u32 site);  // gives the lanes that took part
Shuffled shuffle(Thread &, Shuffle, u32 value, u32 lane, u32 limits, u32 mask, u32 site);
Votes ballot(Thread &, bool vote, u32 mask, u32 site);  // as masks of lanes
Votes match(Thread &, u64 value, u32 mask, u32 site);   // as masks of lanes
u32 reduce(Thread &, Combination, s64 value, u32 mask, u32 site);
u32 active_lanes(Thread &, u32 site);

// `registers` holds a lane's a, b and c, one after another. Its d replaces them.
void multiply(Thread &, const Product &, void *registers, u32 site);
void move_fragment(Thread &, const Fragment &, bool stores, Space, u64 address, u32 stride, bool is_transposed,
                   void *registers, u32 site);
void move_matrices(Thread &, u32 count, bool stores, Space, u64 address, bool is_transposed, u32 *registers, u32 site);
u32 transpose_matrix(Thread &, u32 row_pair, u32 site);

u64 clock_ticks(Thread &);
s32 print(Thread &, u64 format, u64 arguments, u32 site);
u64 allocate_on_heap(Thread &, u64 size);
void free_on_heap(Thread &, u64 address, u32 site);
[[noreturn]] void fail_assertion(Thread &, u64 message, u64 file, u32 line, u32 site);
[[noreturn]] void trap(Thread &, u32 site);
[[noreturn]] void jump_astray(Thread &, u32 site);

#pragma GCC visibility pop

}  // namespace kernelwright

#define AS(type, bits) __builtin_bit_cast(type, bits)
// The empty statement keeps a loop that never ends.
#define EXECUTE(count) { t.instructions += count; asm volatile(""); }
