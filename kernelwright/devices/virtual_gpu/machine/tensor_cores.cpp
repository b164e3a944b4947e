// mma, wmma, ldmatrix, stmatrix and movmatrix. The last lane to come does the whole warp's work.
#include "access.h"

namespace kernelwright {
namespace {

constexpr u32 MAX_ELEMENTS = 16 * 256, MAX_RESULTS = 256, MAX_TILE_BYTES = 1024, SEGMENT_BYTES = 16;

// What a lane brings besides its registers. Each lane's copy lies on its own stack.
struct Work {
    char *registers;
    const Product *product;
    const Fragment *fragment;
    Space space;
    u64 address;
    u32 stride, count;
    bool stores, is_transposed;
};

const Work &work_of(const Warp &warp, u32 lane) { return *static_cast<const Work *>(warp.calls[lane].data); }

void meet_whole_warp(Thread &thread, void (*finish)(Warp &, u32), Work work, u32 site) {
    block_of(thread).meet(thread, {finish, ALL_LANES, site, site, 0, 0, &work});
}

void require_whole_warp(Warp &warp, u32 group) {
    if (group == ALL_LANES) return;
    Block &block = block_of(*warp.threads);
    u32 lane = __builtin_ctz(group);
    block.fault(Fault::divergent_barrier, &warp.threads[lane],
                "runs the matrix instruction at %s with only %d lanes of its warp. It needs all 32.",
                block.place(warp.calls[lane].site), __builtin_popcount(group));
}

// One rule gives every layout in the manual. A matrix is cut into tiles of eight rows. Four neighbouring lanes share a
// row of each tile, and each has a run of it: a register's worth, or two accumulators. Tiles follow one another down
// the matrix first, except in B. Where there are more registers than tiles, as in wmma's halves, they repeat.
template <class Visit> void for_each_element(const Fragment &fragment, bool with_repeats, Visit visit) {
    u32 run = fragment.role == Fragment::ACCUMULATOR ? 2 : fragment.bits < 32 ? 32 / fragment.bits : 1;
    u32 down = fragment.rows / 8, across = fragment.columns / (4 * run);
    u32 tiles = with_repeats ? fragment.bytes * 8 / fragment.bits / run : down * across;
    for (u32 tile = 0; tile < tiles; tile++) {
        u32 own = tile % (down * across);
        u32 top = 8 * (fragment.role == Fragment::B ? own / across : own % down);
        u32 left = 4 * run * (fragment.role == Fragment::B ? own % across : own / down);
        for (u32 lane = 0; lane < WARP_SIZE; lane++)
            for (u32 at = 0; at < run; at++) visit(lane, tile * run + at, top + lane / 4, left + lane % 4 * run + at);
    }
}

inline u64 element(const char *bytes, u32 index, u32 bits) {
    switch (bits) {
    case 64: return reinterpret_cast<const u64 *>(bytes)[index];
    case 32: return reinterpret_cast<const u32 *>(bytes)[index];
    case 16: return reinterpret_cast<const u16 *>(bytes)[index];
    default: return bytes[index * bits / 8] >> index * bits % 8 & ((1 << bits) - 1);
    }
}

inline void set_element(char *bytes, u32 index, u32 bits, u64 value) {
    switch (bits) {
    case 64: reinterpret_cast<u64 *>(bytes)[index] = value; break;
    case 32: reinterpret_cast<u32 *>(bytes)[index] = value; break;
    case 16: reinterpret_cast<u16 *>(bytes)[index] = value; break;
    default:
        char &byte = bytes[index * bits / 8];
        u32 shift = index * bits % 8;
        byte = (byte & ~(((1 << bits) - 1) << shift)) | value << shift;
    }
}

// `matrix` gets element (row, column) at row * `down` + column * `across`. TF32 loses its last 13 bits here.
void gather(const Warp &warp, const Fragment &fragment, u32 first_byte, f64 *matrix, u32 down, u32 across) {
    for_each_element(fragment, false, [&](u32 lane, u32 index, u32 row, u32 column) {
        u64 bits = element(work_of(warp, lane).registers + first_byte, index, fragment.bits);
        u32 spare = 64 - fragment.bits;
        f64 &value = matrix[row * down + column * across];
        if (!fragment.is_float) value = fragment.is_signed ? s64(bits << spare) >> spare : s64(bits);
        else value = fragment.format == F16 ? from_half(bits) : widened(fragment.format, 0, bits);
    });
}

// The manual leaves the rounding open. Devices multiply exactly, and truncate sums in single precision.
u64 result_bits(const Product &product, f64 sum) {
    const Fragment &d = product.d;
    if (d.is_float) return narrowed(d.format, d.format == F32 ? RZ : RN, sum);
    return product.mode & SATFINITE ? saturated(sum, -(1ll << 31), (1ll << 31) - 1) : s64(sum);
}

f64 fused(u32 mode, f64 a, f64 b, f64 c) {
    if (mode == RN) return __builtin_fma(a, b, c);
    return AS(f64, calculate(FMA, F64, mode, AS(u64, a), AS(u64, b), AS(u64, c)));
}

void give_products(Warp &warp, u32 group) {
    require_whole_warp(warp, group);
    const Product &product = *work_of(warp, 0).product;
    u32 m = product.a.rows, k = product.a.columns, n = product.b.rows;
    using Row = f64 __attribute__((vector_size(32)));
    alignas(Row) f64 a[MAX_ELEMENTS], b[MAX_ELEMENTS], sums[MAX_RESULTS];
    gather(warp, product.a, 0, a, k, 1);
    gather(warp, product.b, product.a.bytes, b, 1, n);
    gather(warp, product.c, product.a.bytes + product.b.bytes, sums, n, 1);
    bool is_plain = product.a.bits != 64 && !product.counts_differences;
    for (u32 row = 0; row < m; row++)
        for (u32 step = 0; step < k; step++) {
            f64 left = a[row * k + step], *right = b + step * n, *sum = sums + row * n;
            for (u32 at = 0; is_plain && at < n / 4; at++)
                reinterpret_cast<Row *>(sum)[at] += left * reinterpret_cast<Row *>(right)[at];
            for (u32 at = 0; !is_plain && at < n; at++) {
                if (product.counts_differences) sum[at] += left != right[at];
                else sum[at] = fused(product.mode, left, right[at], sum[at]);
            }
        }
    for_each_element(product.d, false, [&](u32 lane, u32 index, u32 row, u32 column) {
        set_element(work_of(warp, lane).registers, index, product.d.bits, result_bits(product, sums[row * n + column]));
    });
    Counts &counts = block_of(*warp.threads).counts;
    counts.tensor_instructions++, counts.tensor_multiply_adds += m * n * k;
}

// m8n8k4 on halves has layouts of its own. Each four lanes, with the four that are 16 further, make one product.
void give_four_products(Warp &warp, u32 group) {
    require_whole_warp(warp, group);
    const Product &product = *work_of(warp, 0).product;
    f64 a[4][8][4], b[4][8][4], sums[4][8][8];
    auto sum_of = [&](const Fragment &fragment, u32 lane, u32 i) -> f64 & {
        auto &rows = sums[lane % 16 / 4];
        if (fragment.format == F16) return rows[lane / 16 * 4 + lane % 4][i];
        return rows[lane / 16 * 4 + (lane & 1) + (i & 2)][(i & 4) + (lane & 2) + (i & 1)];
    };
    for (u32 lane = 0; lane < WARP_SIZE; lane++) {
        const char *registers = work_of(warp, lane).registers, *c = registers + product.a.bytes + product.b.bytes;
        u32 which = lane % 16 / 4, top = lane / 16 * 4, own = lane % 4;
        for (u32 i = 0; i < 4; i++) {
            f64 left = from_half(element(registers, i, 16)), right = from_half(element(registers, 4 + i, 16));
            (product.a_is_by_columns ? a[which][top + i][own] : a[which][top + own][i]) = left;
            (product.b_is_by_rows ? b[which][top + i][own] : b[which][top + own][i]) = right;
        }
        for (u32 i = 0; i < 8; i++)
            sum_of(product.c, lane, i) = widened(product.c.format, 0, element(c, i, product.c.bits));
    }
    for (u32 which = 0; which < 4; which++)
        for (u32 row = 0; row < 8; row++)
            for (u32 column = 0; column < 8; column++)
                for (u32 step = 0; step < 4; step++)
                    sums[which][row][column] += a[which][row][step] * b[which][column][step];
    for (u32 lane = 0; lane < WARP_SIZE; lane++)
        for (u32 i = 0; i < 8; i++) {
            u64 bits = result_bits(product, sum_of(product.d, lane, i));
            set_element(work_of(warp, lane).registers, i, product.d.bits, bits);
        }
    Counts &counts = block_of(*warp.threads).counts;
    counts.tensor_instructions++, counts.tensor_multiply_adds += 4 * 8 * 8 * 4;
}

// Moves a whole tile between memory and `tile`, as a device does: each lane takes 16 bytes of a line.
void move_lines(Warp &warp, const Work &work, u32 lines, u32 line_bytes, u64 stride_bytes, char *tile) {
    u32 segment = line_bytes < SEGMENT_BYTES ? line_bytes : SEGMENT_BYTES, lane = 0;
    for (u32 at = 0; at < line_bytes; at += segment)
        for (u32 line = 0; line < lines; line++, lane = (lane + 1) % WARP_SIZE) {
            char *memory = reach(warp.threads[lane], work.space, work.stores ? COLLECTIVE_STORE : LOAD,
                                 work.address + line * stride_bytes + at, segment, segment, warp.calls[0].site);
            char *own = tile + line * line_bytes + at;
            work.stores ? memcpy(memory, own, segment) : memcpy(own, memory, segment);
        }
}

void give_fragments(Warp &warp, u32 group) {
    require_whole_warp(warp, group);
    const Work &work = work_of(warp, 0);
    Block &block = block_of(*warp.threads);
    for (u32 lane = 1; lane < WARP_SIZE; lane++)
        if (work_of(warp, lane).address != work.address || work_of(warp, lane).stride != work.stride)
            block.fault(Fault::divergent_barrier, &warp.threads[lane],
                        "gives the matrix instruction at %s another address or stride than lane 0 does. "
                        "The whole warp must agree.", block.place(warp.calls[0].site));
    const Fragment &fragment = *work.fragment;
    u32 lines = work.is_transposed ? fragment.columns : fragment.rows;
    u32 length = work.is_transposed ? fragment.rows : fragment.columns;
    alignas(8) char tile[MAX_TILE_BYTES];
    u64 stride_bytes = u64(work.stride) * fragment.bits / 8;
    auto move = [&] { move_lines(warp, work, lines, length * fragment.bits / 8, stride_bytes, tile); };
    if (!work.stores) move();
    for_each_element(fragment, true, [&](u32 lane, u32 index, u32 row, u32 column) {
        char *registers = work_of(warp, lane).registers;
        u32 place = work.is_transposed ? column * length + row : row * length + column;
        if (work.stores) set_element(tile, place, fragment.bits, element(registers, index, fragment.bits));
        else set_element(registers, index, fragment.bits, element(tile, place, fragment.bits));
    });
    if (work.stores) move();
}

// The two halves of a lane's register, in a matrix of 8 by 8.
u16 &half_of(u16 (&matrix)[8][8], u32 lane, u32 half, bool is_transposed) {
    return is_transposed ? matrix[lane % 4 * 2 + half][lane / 4] : matrix[lane / 4][lane % 4 * 2 + half];
}

void give_matrices(Warp &warp, u32 group) {
    require_whole_warp(warp, group);
    const Work &work = work_of(warp, 0);
    for (u32 number = 0; number < work.count; number++) {
        u16 matrix[8][8];
        auto row_in_memory = [&](u32 row) {
            u32 lane = 8 * number + row;
            return reach(warp.threads[lane], work.space, work.stores ? COLLECTIVE_STORE : LOAD,
                         work_of(warp, lane).address, SEGMENT_BYTES, SEGMENT_BYTES, warp.calls[0].site);
        };
        for (u32 row = 0; row < 8 && !work.stores; row++) memcpy(matrix[row], row_in_memory(row), SEGMENT_BYTES);
        for (u32 lane = 0; lane < WARP_SIZE; lane++)
            for (u32 half = 0; half < 2; half++) {
                u16 &own = reinterpret_cast<u16 *>(work_of(warp, lane).registers)[2 * number + half];
                u16 &entry = half_of(matrix, lane, half, work.is_transposed);
                work.stores ? entry = own : own = entry;
            }
        for (u32 row = 0; row < 8 && work.stores; row++) memcpy(row_in_memory(row), matrix[row], SEGMENT_BYTES);
    }
}

void give_transposed(Warp &warp, u32 group) {
    require_whole_warp(warp, group);
    u16 matrix[8][8];
    for (u32 lane = 0; lane < WARP_SIZE; lane++) memcpy(&half_of(matrix, lane, 0, false), &warp.calls[lane].value, 4);
    for (u32 lane = 0; lane < WARP_SIZE; lane++)
        warp.calls[lane].value = half_of(matrix, lane, 0, true) | u32(half_of(matrix, lane, 1, true)) << 16;
}

}  // namespace

void multiply(Thread &thread, const Product &product, void *registers, u32 site) {
    bool is_fourfold = product.a.bits == 16 && product.a.columns == 4;
    auto finish = is_fourfold ? give_four_products : give_products;
    meet_whole_warp(thread, finish, {static_cast<char *>(registers), &product}, site);
}

void move_fragment(Thread &thread, const Fragment &fragment, bool stores, Space space, u64 address, u32 stride,
                   bool is_transposed, void *registers, u32 site) {
    Work work = {static_cast<char *>(registers), nullptr, &fragment, space, address, stride, 0, stores, is_transposed};
    meet_whole_warp(thread, give_fragments, work, site);
}

void move_matrices(Thread &thread, u32 count, bool stores, Space space, u64 address, bool is_transposed, u32 *registers,
                   u32 site) {
    char *bytes = reinterpret_cast<char *>(registers);
    Work work = {bytes, nullptr, nullptr, space, address, 0, count, stores, is_transposed};
    meet_whole_warp(thread, give_matrices, work, site);
}

u32 transpose_matrix(Thread &thread, u32 row_pair, u32 site) {
    return block_of(thread).meet(thread, {give_transposed, ALL_LANES, site, site, 0, row_pair}).value;
}

}  // namespace kernelwright
