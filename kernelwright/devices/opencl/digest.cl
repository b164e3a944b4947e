// Digests ranges of a buffer as host_memory.c does. Each row of the table is an offset, a size and a result.
// Names have a prefix, because the user's macros are in force.
#define kw_mixed_with(kw_word, kw_position)                         \
    kw_word += (kw_position + 1) * kw_key;                          \
    kw_word = (kw_word ^ kw_word >> 32) * 0xbf58476d1ce4e5b9ul;     \
    kw_word = (kw_word ^ kw_word >> 29) * 0x94d049bb133111ebul;     \
    kw_all ^= kw_word ^ kw_word >> 32;

__kernel void kernelwright_digest(__global const uchar *kw_memory, __global ulong *kw_table, ulong kw_key,
                                  ulong kw_run) {
    __global ulong *kw_row = kw_table + 3 * get_group_id(1);
    __global const uchar *kw_start = kw_memory + kw_row[0];
    ulong kw_size = kw_row[1], kw_all = 0, kw_aligned = kw_row[0] % 8 ? 0 : kw_size / 8;
    for (ulong kw_first = get_global_id(0) * kw_run; kw_first < kw_aligned; kw_first += get_global_size(0) * kw_run) {
        ulong kw_end = min(kw_first + kw_run, kw_aligned);
        for (ulong kw_i = kw_first; kw_i < kw_end; kw_i++) {
            ulong kw_word = ((__global const ulong *)kw_start)[kw_i];
            kw_mixed_with(kw_word, kw_i)
        }
    }
    // An array's last bytes, and a guard zone that begins right after them.
    for (ulong kw_i = kw_aligned + get_global_id(0); 8 * kw_i < kw_size; kw_i += get_global_size(0)) {
        ulong kw_word = 0;
        for (ulong kw_at = 8 * kw_i; kw_at < min(8 * kw_i + 8, kw_size); kw_at++)
            kw_word |= (ulong)kw_start[kw_at] << 8 * (kw_at % 8);
        kw_mixed_with(kw_word, kw_i)
    }
    if (kw_all) {
        atomic_xor((__global uint *)(kw_row + 2), (uint)kw_all);
        atomic_xor((__global uint *)(kw_row + 2) + 1, (uint)(kw_all >> 32));
    }
}
