// A block's shared memory, and who last wrote each word of it.
#pragma once

#include <string.h>

#include "kernel.h"
#include "list.h"

namespace kernelwright {

class SharedMemory {
public:
    static constexpr u32 MAX_BYTES = 256 << 10;
    // In place of a thread's rank.
    static constexpr u16 IN_FLIGHT = 0xffff, ATOMIC = 0xfffe;

    struct Word {
        u32 clock, site;
        u16 writer;
        u8 written, last_written;  // a bit for each byte
    };

    SharedVariable windows[WINDOWS] = {};
    alignas(128) char bytes[MAX_BYTES];
    Word words[MAX_BYTES / 4];

    void configure(const Kernel &kernel, u32 dynamic_bytes) {
        for (u32 window : in_use) windows[window] = {};
        in_use.size = 0;
        for (u32 at = 0; at < kernel.shared_count; at++) windows[in_use.add(kernel.shared[at].window)] = kernel.shared[at];
        u32 dynamic_offset = (kernel.shared_bytes + 127) / 128 * 128;
        windows[DYNAMIC_WINDOW] = {"the dynamic shared memory", DYNAMIC_WINDOW, dynamic_offset, dynamic_bytes};
        size = dynamic_offset + dynamic_bytes;
        memset(words, 0, (size + 3) / 4 * sizeof *words);
    }

    void fill(u8 junk) { memset(bytes, junk, size); }

private:
    List<u32> in_use;
    u32 size;
};

}  // namespace kernelwright
