#include "src/record/parquet/range.h"

#include "src/record/parquet/bits.h"

bool parquet_fail_damaged(const char *cause, Fault **fault)
{
    fault_set(fault, FAULT_BAD_INPUT, "the Parquet file is damaged: %s", cause);
    return false;
}

static bool fail_outside(Fault **fault)
{
    return parquet_fail_damaged("an offset or a size leads outside it", fault);
}

RangeReader range_open(const RecordSource *source, int64_t start, int64_t end, size_t buffer_size)
{
    return (RangeReader){ source, end, start, g_malloc(buffer_size), buffer_size };
}

void range_close(RangeReader *range)
{
    g_clear_pointer(&range->buffer, g_free);
}

static void drop_buffer(RangeReader *range, int64_t position)
{
    range->buffer_start = position;
    range->filled = 0;
    range->consumed = 0;
}

bool range_check_size(const RangeReader *range, uint64_t size, Fault **fault)
{
    return size <= (uint64_t)(range->end - range_position(range)) || fail_outside(fault);
}

bool range_seek(RangeReader *range, int64_t position, Fault **fault)
{
    if (position < 0 || position > range->end)
        return fail_outside(fault);
    if (position >= range->buffer_start && position - range->buffer_start <= (int64_t)range->filled)
        range->consumed = (size_t)(position - range->buffer_start);
    else
        drop_buffer(range, position);
    return true;
}

bool range_skip(RangeReader *range, uint64_t size, Fault **fault)
{
    return range_check_size(range, size, fault) &&
           range_seek(range, range_position(range) + (int64_t)size, fault);
}

static bool read_source(const RangeReader *range, char *bytes, size_t size, Fault **fault)
{
    ssize_t count = source_read_bytes(range->source, range_position(range), bytes, size, fault);
    if (count < 0)
        return false;
    return (size_t)count == size || fail_outside(fault);
}

static bool read_past_buffer(RangeReader *range, char *bytes, size_t size, Fault **fault)
{
    int64_t position = range_position(range);
    if (!range_check_size(range, size, fault))
        return false;
    if (size >= range->capacity)
        return read_source(range, bytes, size, fault) && range_skip(range, size, fault);

    size_t wanted = (size_t)MIN(range->end - position, (int64_t)range->capacity);
    drop_buffer(range, position);
    if (!read_source(range, range->buffer, wanted, fault))
        return false;
    range->filled = wanted;
    range->consumed = size;
    memcpy(bytes, range->buffer, size);
    return true;
}

bool range_read(RangeReader *range, void *bytes, size_t size, Fault **fault)
{
    if (size > range->filled - range->consumed)
        return read_past_buffer(range, bytes, size, fault);
    memcpy(bytes, range->buffer + range->consumed, size);
    range->consumed += size;
    return true;
}

bool range_read_byte(RangeReader *range, uint8_t *byte, Fault **fault)
{
    return range_read(range, byte, 1, fault);
}

bool range_read_varint(RangeReader *range, uint64_t *number, Fault **fault)
{
    *number = 0;
    for (int shift = 0; shift < 64; shift += VARINT_BITS) {
        uint8_t byte = 0;
        if (!range_read_byte(range, &byte, fault))
            return false;
        *number |= (uint64_t)(byte & ~VARINT_CONTINUES) << shift;
        if (!(byte & VARINT_CONTINUES))
            return true;
    }
    return parquet_fail_damaged("a number never ends", fault);
}
