// Passes over the host's memory that numpy has no call for.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// As in opencl/digest.cl and cuda/helpers.cu. It is one to one, so a single changed word always shows.
// With one multiplication less, two pairs of flipped signs could cancel.
static uint64_t mixed(uint64_t word, uint64_t position, uint64_t key) {
    word += (position + 1) * key;
    word = (word ^ word >> 32) * 0xbf58476d1ce4e5b9u;
    word = (word ^ word >> 29) * 0x94d049bb133111ebu;
    return word ^ word >> 32;
}

static uint64_t word_at(const char *start, size_t index) {
    uint64_t word;
    memcpy(&word, start + 8 * index, 8);
    return word;
}

// Of a piece that begins at word `first` of its array. The pieces' digests combine by exclusive or.
uint64_t digest(const char *start, size_t size, uint64_t first, uint64_t key) {
    enum { STREAMS = 4 };  // one alone leaves half of a core's bandwidth unused
    uint64_t all = 0, tail = 0;
    size_t share = size / 8 / STREAMS;
    for (size_t i = 0; i < share; i++)
        for (size_t stream = 0; stream < STREAMS; stream++)
            all ^= mixed(word_at(start, stream * share + i), first + stream * share + i, key);
    for (size_t i = STREAMS * share; i < size / 8; i++) all ^= mixed(word_at(start, i), first + i, key);
    if (size % 8 == 0) return all;
    memcpy(&tail, start + size / 8 * 8, size % 8);
    return all ^ mixed(tail, first + size / 8, key);
}

// From the caches of every core, for cold-cache timing.
void evict(const char *start, size_t size) {
    for (const char *line = start; line < start + size; line += 64) {
#if defined(__x86_64__)
        __builtin_ia32_clflush(line);
#else
        __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
#endif
    }
    __sync_synchronize();
}
