#pragma once

#include <stddef.h>
#include <stdint.h>

enum tq_format {
    TQ_FORMAT_F32,
    TQ_FORMAT_B8,
    TQ_FORMAT_COUNT,
};

struct tq_tensor {
    enum tq_format format;
    int64_t extent[2]; // values in a row, rows
    size_t  pitch;     // bytes from one row to the next
    void  * data;
};

// which share of an operation the calling thread does
struct tq_worker {
    int index;
    int count;
};
