// A block's shared memory, and who last wrote and read each word of it.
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

    struct Read {
        u32 clock, site;
        u16 reader, window;
        u8 bytes;
    };

    // Two threads' reads are kept, so that a writer's own read does not hide another's.
    struct Reads {
        Read last, by_another;

        void add(const Read &read) {
            if (last.reader != read.reader) by_another = last;
            last = read;
        }
    };

    SharedVariable windows[WINDOWS] = {};
    alignas(128) char bytes[MAX_BYTES];
    Word words[MAX_BYTES / 4];
    Reads reads[MAX_BYTES / 4];

    void configure(const Kernel &kernel, u32 dynamic_bytes) {
        for (u32 window : in_use) windows[window] = {};
        in_use.size = 0;
        for (u32 at = 0; at < kernel.shared_count; at++) windows[in_use.add(kernel.shared[at].window)] = kernel.shared[at];
        u32 dynamic_offset = (kernel.shared_bytes + 127) / 128 * 128;
        windows[DYNAMIC_WINDOW] = {"the dynamic shared memory", DYNAMIC_WINDOW, dynamic_offset, dynamic_bytes};
        size = dynamic_offset + dynamic_bytes;
        memset(words, 0, (size + 3) / 4 * sizeof *words);
        memset(reads, 0, (size + 3) / 4 * sizeof *reads);
    }

    void fill(u8 junk) { memset(bytes, junk, size); }

private:
    List<u32> in_use;
    u32 size;
};

}  // namespace kernelwright
