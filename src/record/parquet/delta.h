/* Decodes DELTA_BINARY_PACKED: integers as blocks of packed differences. Each fails on bad data. */
#pragma once

#include "src/record/parquet/bits.h"

typedef struct {
    Span rest; /* what follows the miniblock */
    uint64_t miniblock_size;
    uint64_t miniblocks_per_block;
    uint64_t unstarted; /* the numbers of later miniblocks */
    uint64_t last;
    uint64_t min_delta;
    Span widths;   /* of the block's later miniblocks */
    uint64_t left; /* in the miniblock */
    int width;
    const char *packed;
    uint64_t next_bit;
} DeltaDecoder;

bool delta_start(DeltaDecoder *decoder, Span data);

/* Sums wrap around, so the low half is right for a column of 32 bits too. */
bool delta_read(DeltaDecoder *decoder, uint64_t *number);

/* Finds what follows the numbers, without decoding them. */
bool delta_find_end(const DeltaDecoder *decoder, Span *rest);
