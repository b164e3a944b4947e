// Our own kernels. Names have a prefix, because the user's macros are in force.
typedef unsigned long long kw_u64;

// Keeps the device busy while a timed launch is queued behind it.
extern "C" __global__ void kernelwright_pause() {
    for (long long kw_start = clock64(); clock64() - kw_start < 1000000;) {}
}

static __device__ kw_u64 kw_mixed(kw_u64 kw_word, kw_u64 kw_position, kw_u64 kw_key) {
    kw_word += (kw_position + 1) * kw_key;
    kw_word = (kw_word ^ kw_word >> 32) * 0xbf58476d1ce4e5b9ull;
    kw_word = (kw_word ^ kw_word >> 29) * 0x94d049bb133111ebull;
    return kw_word ^ kw_word >> 32;
}

// Digests ranges of a buffer as host_memory.c does. Each row of the table is an offset, a size and a result.
extern "C" __global__ void kernelwright_digest(const unsigned char *kw_memory, kw_u64 *kw_table, kw_u64 kw_key,
                                               kw_u64 kw_run) {
    kw_u64 *kw_row = kw_table + 3 * blockIdx.y;
    const unsigned char *kw_start = kw_memory + kw_row[0];
    kw_u64 kw_size = kw_row[1], kw_all = 0, kw_aligned = kw_row[0] % 8 ? 0 : kw_size / 8;
    kw_u64 kw_thread = (kw_u64)blockIdx.x * blockDim.x + threadIdx.x, kw_threads = (kw_u64)gridDim.x * blockDim.x;
    for (kw_u64 kw_first = kw_thread * kw_run; kw_first < kw_aligned; kw_first += kw_threads * kw_run)
        for (kw_u64 kw_i = kw_first; kw_i < kw_first + kw_run && kw_i < kw_aligned; kw_i++)
            kw_all ^= kw_mixed(((const kw_u64 *)kw_start)[kw_i], kw_i, kw_key);
    // An array's last bytes, and a guard zone that begins right after them.
    for (kw_u64 kw_i = kw_aligned + kw_thread; 8 * kw_i < kw_size; kw_i += kw_threads) {
        kw_u64 kw_word = 0;
        for (kw_u64 kw_at = 8 * kw_i; kw_at < 8 * kw_i + 8 && kw_at < kw_size; kw_at++)
            kw_word |= (kw_u64)kw_start[kw_at] << 8 * (kw_at % 8);
        kw_all ^= kw_mixed(kw_word, kw_i, kw_key);
    }
    for (int kw_lanes = 16; kw_lanes; kw_lanes /= 2) kw_all ^= __shfl_xor_sync(0xffffffffu, kw_all, kw_lanes);
    if (threadIdx.x % 32 == 0 && kw_all) atomicXor(kw_row + 2, kw_all);
}
