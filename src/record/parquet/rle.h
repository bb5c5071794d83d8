/* Decodes small integers (levels, dictionary indices, booleans) from repeated and packed runs. */
#pragma once

#include "src/record/parquet/bits.h"

enum {
    MAX_RLE_WIDTH = 32
};

typedef enum {
    RUN_REPEATED,
    RUN_PACKED,
    RUN_PACKED_HIGH_FIRST, /* the whole of the deprecated BIT_PACKED encoding */
} RleRunKind;

typedef struct {
    Span rest; /* what follows the run */
    int width;
    RleRunKind kind;
    uint64_t left; /* in the run */
    uint32_t repeated;
    const char *packed;
    uint64_t next_bit;
} RleDecoder;

static inline RleDecoder rle_decoder_of(Span runs, int width)
{
    return (RleDecoder){ runs, width };
}

/* Gives zeros without end, as levels that can only be 0 are not stored. */
static inline RleDecoder rle_decoder_of_zeros(void)
{
    return (RleDecoder){ .left = UINT64_MAX };
}

/* `packed` must hold that many. */
static inline RleDecoder rle_decoder_of_bits(const char *packed, RleRunKind kind, int width,
                                             uint64_t count)
{
    return (RleDecoder){ .width = width, .kind = kind, .left = count, .packed = packed };
}

bool rle_start_run(RleDecoder *decoder);
uint32_t rle_read_high_first(const RleDecoder *decoder);

/* False if the data has ended. */
static inline bool rle_read(RleDecoder *decoder, uint32_t *number)
{
    if (decoder->left == 0 && !rle_start_run(decoder))
        return false;
    decoder->left--;
    if (decoder->kind == RUN_REPEATED) {
        *number = decoder->repeated;
        return true;
    }
    if (decoder->kind == RUN_PACKED)
        *number = (uint32_t)read_bits(decoder->packed, decoder->next_bit, decoder->width);
    else
        *number = rle_read_high_first(decoder);
    decoder->next_bit += (uint64_t)decoder->width;
    return true;
}

/* How many more times the last number is known to come. */
static inline uint64_t rle_repeats_left(const RleDecoder *decoder)
{
    return decoder->kind == RUN_REPEATED ? decoder->left : 0;
}
