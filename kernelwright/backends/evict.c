// Evicts memory from the caches of every core, for cold-cache timing.
#include <stddef.h>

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
