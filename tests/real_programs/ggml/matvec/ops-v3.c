#define TQ_BLOCKS_FOR_C
#include "tq-blocks.h"
#include "tq-impl.h"
#include "tq-tensor.h"

#include <assert.h>
#include <float.h>

typedef float (*tq_dot_fn)(int64_t len, const void * TQ_RESTRICT vw, const void * TQ_RESTRICT va);

static float dot_f32(int64_t len, const void * TQ_RESTRICT vw, const void * TQ_RESTRICT va) {
    const float * w = vw;
    const float * a = va;

    double total = 0.0;
    for (int64_t i = 0; i < len; ++i) {
        total += (double) w[i] * a[i];
    }
    return total;
}

static float dot_b8(int64_t len, const void * TQ_RESTRICT vw, const void * TQ_RESTRICT va) {
    const blk_b8 * w = vw;
    const blk_b8 * a = va;

    float total = 0.0f;
    for (int64_t b = 0; b < len / TQ_GROUP; ++b) {
        int dot = 0;
        for (int j = 0; j < TQ_GROUP; ++j) {
            dot += w[b].codes[j] * a[b].codes[j];
        }
        total += dot * (TQ_HALF_TO_FLOAT(w[b].step) * TQ_HALF_TO_FLOAT(a[b].step));
    }
    return total;
}

// loads the activations once for both rows
static void dot_b8_two_rows(int64_t len, float * out, const blk_b8 * upper, const blk_b8 * lower, const blk_b8 * a) {
    float total[2] = { 0.0f, 0.0f };
    for (int64_t b = 0; b < len / TQ_GROUP; ++b) {
        int dot0 = 0, dot1 = 0;
        for (int j = 0; j < TQ_GROUP; ++j) {
            dot0 += upper[b].codes[j] * a[b].codes[j];
            dot1 += lower[b].codes[j] * a[b].codes[j];
        }
        const float step = TQ_HALF_TO_FLOAT(a[b].step);
        total[0] += dot0 * (TQ_HALF_TO_FLOAT(upper[b].step) * step);
        total[1] += dot1 * (TQ_HALF_TO_FLOAT(lower[b].step) * step);
    }
    memcpy(out, total, sizeof(total));
}

static const struct {
    int       block_len;
    size_t    block_bytes;
    tq_dot_fn dot;
} formats[TQ_FORMAT_COUNT] = {
    [TQ_FORMAT_F32] = { .block_len = 1,        .block_bytes = sizeof(float),  .dot = dot_f32 },
    [TQ_FORMAT_B8]  = { .block_len = TQ_GROUP, .block_bytes = sizeof(blk_b8), .dot = dot_b8  },
};

void tq_op_matvec(const struct tq_worker * worker, const struct tq_tensor * mat, const struct tq_tensor * vec, struct tq_tensor * dst) {
    const int64_t len   = mat->extent[0];
    const int64_t nrows = mat->extent[1];

    TQ_REQUIRE(mat->format < TQ_FORMAT_COUNT && vec->format == mat->format && dst->format == TQ_FORMAT_F32);
    TQ_REQUIRE(vec->extent[0] == len && dst->extent[0] == nrows);
    TQ_REQUIRE(len % formats[mat->format].block_len == 0);
    TQ_REQUIRE(worker->index >= 0 && worker->index < worker->count);

    const int64_t share = (nrows + worker->count - 1) / worker->count;
    const int64_t first = share * worker->index;
    const int64_t last  = TQ_MIN(first + share, nrows);

    float * out = dst->data;

    int64_t r = first;

    if (mat->format == TQ_FORMAT_B8) {
        for (; r + 2 <= last; r += 2) {
            const char * row = (const char *) mat->data + r*mat->pitch;
            dot_b8_two_rows(len, out + r, (const blk_b8 *) row, (const blk_b8 *) row + len/TQ_GROUP, vec->data);
        }
    }

    for (; r < last; ++r) {
        out[r] = formats[mat->format].dot(len, (const char *) mat->data + r*mat->pitch, vec->data);
    }
}
