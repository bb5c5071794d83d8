#include "src/record/parquet/rle.h"

static bool start_repeated_run(RleDecoder *decoder, uint64_t count)
{
    Span bytes;
    if (!take_bytes(&decoder->rest, (size_t)(decoder->width + CHAR_BIT - 1) / CHAR_BIT, &bytes))
        return false;
    decoder->kind = RUN_REPEATED;
    decoder->left = count;
    decoder->repeated = (uint32_t)read_bits(bytes.data, 0, (int)bytes.size * CHAR_BIT);
    return true;
}

/* Numbers are packed in groups of eight. Some writers cut the last group short. */
static bool start_packed_run(RleDecoder *decoder, uint64_t group_count)
{
    uint64_t width = (uint64_t)decoder->width;
    if (width == 0)
        return start_repeated_run(decoder, group_count * CHAR_BIT);
    Span bytes = { 0 };
    take_bytes(&decoder->rest, MIN(group_count * width, decoder->rest.size), &bytes);
    decoder->kind = RUN_PACKED;
    decoder->left = (uint64_t)bytes.size * CHAR_BIT / width;
    decoder->packed = bytes.data;
    decoder->next_bit = 0;
    return true;
}

bool rle_start_run(RleDecoder *decoder)
{
    while (decoder->left == 0) {
        uint64_t header;
        if (!take_varint(&decoder->rest, &header) || header > UINT32_MAX)
            return false;
        if (!(header & 1 ? start_packed_run : start_repeated_run)(decoder, header >> 1))
            return false;
    }
    return true;
}

uint32_t rle_read_high_first(const RleDecoder *decoder)
{
    uint64_t word;
    memcpy(&word, decoder->packed + decoder->next_bit / CHAR_BIT, sizeof word);
    return (uint32_t)(GUINT64_FROM_BE(word) << decoder->next_bit % CHAR_BIT >>
                      (64 - decoder->width));
}
