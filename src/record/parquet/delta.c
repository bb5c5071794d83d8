#include "src/record/parquet/delta.h"

static bool take_zigzag(Span *rest, uint64_t *number)
{
    if (!take_varint(rest, number))
        return false;
    *number = zigzag_decode(*number);
    return true;
}

bool delta_start(DeltaDecoder *decoder, Span data)
{
    uint64_t block_size;
    uint64_t miniblocks;
    uint64_t count;
    uint64_t first;
    const char *start = data.data;
    if (!take_varint(&data, &block_size) || !take_varint(&data, &miniblocks) ||
        !take_varint(&data, &count) || !take_zigzag(&data, &first))
        return false;
    if (block_size > INT32_MAX || miniblocks == 0 || miniblocks > block_size ||
        block_size % (miniblocks * CHAR_BIT) != 0)
        return false;

    /* The first number is read as a miniblock of one, which adds nothing to it. */
    *decoder = (DeltaDecoder){ data, block_size / miniblocks, miniblocks, .last = first };
    decoder->left = MIN(count, 1);
    decoder->unstarted = count - decoder->left;
    decoder->packed = start;
    return true;
}

static bool start_block(DeltaDecoder *decoder)
{
    return take_zigzag(&decoder->rest, &decoder->min_delta) &&
           take_bytes(&decoder->rest, decoder->miniblocks_per_block, &decoder->widths);
}

static bool start_miniblock(DeltaDecoder *decoder)
{
    if (decoder->unstarted == 0)
        return false;
    Span width_byte;
    if (decoder->widths.size == 0 && !start_block(decoder))
        return false;
    if (!take_bytes(&decoder->widths, 1, &width_byte) || (guchar)*width_byte.data > 64)
        return false;
    uint64_t width = (guchar)*width_byte.data;
    decoder->width = (int)width;
    decoder->left = MIN(decoder->miniblock_size, decoder->unstarted);
    decoder->unstarted -= decoder->left;

    /* The last one should be padded to the full size, but not every writer does so. */
    Span packed = { 0 };
    uint64_t full_size = decoder->miniblock_size * width / CHAR_BIT;
    take_bytes(&decoder->rest, MIN(full_size, decoder->rest.size), &packed);
    decoder->packed = packed.data;
    decoder->next_bit = 0;
    return decoder->left * width <= (uint64_t)packed.size * CHAR_BIT;
}

bool delta_read(DeltaDecoder *decoder, uint64_t *number)
{
    if (decoder->left == 0 && !start_miniblock(decoder))
        return false;
    decoder->left--;
    decoder->last +=
        decoder->min_delta + read_bits(decoder->packed, decoder->next_bit, decoder->width);
    decoder->next_bit += (uint64_t)decoder->width;
    *number = decoder->last;
    return true;
}

bool delta_find_end(const DeltaDecoder *decoder, Span *rest)
{
    DeltaDecoder ahead = *decoder;
    while (ahead.unstarted > 0) {
        if (!start_miniblock(&ahead))
            return false;
    }
    *rest = ahead.rest;
    return true;
}
