// Counts what a device's memory system would do. Lanes run one after another here, so the accesses that a warp would
// make together are first gathered again: each lane's nth pass through an instruction joins the same request.
#pragma once

#include "kernel.h"
#include "list.h"
#include "machine.h"

namespace kernelwright {

class Traffic {
public:
    enum Kind : u8 { GLOBAL_LOAD, GLOBAL_STORE, SHARED_ACCESS };

    void record(u32 rank, u32 site, Kind kind, u64 address, u32 size, Counts &counts);

    // At a barrier and at the block's end, where the lanes that have not come will not come.
    void settle(Counts &counts);

private:
    struct Request {
        u64 addresses[32];
        u32 lanes;
        u8 size;
        Kind kind;
    };

    struct Queue {
        List<Request> open;
        u32 settled;  // how many of `open`, from its start, have been counted
        u32 passes[32];
        bool is_in_use;
    };

    List<Queue *> queues[32];  // by warp and site
    List<Queue *> in_use;

    static void count(const Request &request, Counts &counts);
};

}  // namespace kernelwright
