// Block formats. Define TQ_BLOCKS_FOR_C or TQ_BLOCKS_FOR_CUDA before including this.
#ifndef TQ_BLOCKS_H
#define TQ_BLOCKS_H

#if defined(TQ_BLOCKS_FOR_C)
#include <assert.h>
#include <stdint.h>
typedef uint16_t tq_half;
typedef uint32_t tq_half_pair;
#elif defined(TQ_BLOCKS_FOR_CUDA)
#include <cuda_fp16.h>
#include <cstdint>
typedef __half  tq_half;
typedef __half2 tq_half_pair;
#else
#error "no target language was chosen"
#endif

#define TQ_GROUP 32  // values in a block
#define TQ_SUPER 128 // values in a super-block

// value = step * code
typedef struct {
    tq_half step;
    int8_t  codes[TQ_GROUP];
} blk_b8;
static_assert(sizeof(blk_b8) == 2 + TQ_GROUP, "blk_b8 is padded");

// value = step * (code - 7); byte j holds values 2j (low) and 2j + 1 (high)
typedef struct {
    tq_half step;
    uint8_t codes[TQ_GROUP/2];
} blk_n4;
static_assert(sizeof(blk_n4) == 2 + TQ_GROUP/2, "blk_n4 is padded");

// value = step * code + base, packed as in blk_n4
typedef struct {
    __extension__ union {
        struct {
            tq_half step;
            tq_half base;
        };
        tq_half_pair both;
    };
    uint8_t codes[TQ_GROUP/2];
} blk_a4;
static_assert(sizeof(blk_a4) == 4 + TQ_GROUP/2, "blk_a4 is padded");

// value = tq_exponent_table[exponent] * tq_codebook[code], packed as in blk_n4
typedef struct {
    uint8_t exponent;
    uint8_t codes[TQ_GROUP/2];
} blk_c4;
static_assert(sizeof(blk_c4) == 1 + TQ_GROUP/2, "blk_c4 is padded");

// value = step * gains[g] * (code - 2); bits 2g and 2g + 1 of byte j hold value j of group g
typedef struct {
    uint8_t codes[TQ_SUPER/4];
    int8_t  gains[TQ_SUPER/TQ_GROUP];
    tq_half step;
} blk_s2;
static_assert(sizeof(blk_s2) == TQ_SUPER/4 + TQ_SUPER/TQ_GROUP + 2, "blk_s2 is padded");

// activations for super-blocks
typedef struct {
    float   step;
    int8_t  codes[TQ_SUPER];
    int16_t totals[TQ_SUPER/TQ_GROUP]; // of each group's codes
} blk_s8;
static_assert(sizeof(blk_s8) == 4 + TQ_SUPER + 2*TQ_SUPER/TQ_GROUP, "blk_s8 is padded");

#endif // TQ_BLOCKS_H
