/* Reads a range of a source's bytes, in small pieces, through a buffer. */
#pragma once

#include "src/record/source.h"

typedef struct {
    const RecordSource *source;
    int64_t end;
    int64_t buffer_start; /* the offset in the source of the buffer's first byte */
    char *buffer;
    size_t capacity;
    size_t filled;
    size_t consumed;
} RangeReader;

RangeReader range_open(const RecordSource *source, int64_t start, int64_t end, size_t buffer_size);
void range_close(RangeReader *range);

static inline int64_t range_position(const RangeReader *range)
{
    return range->buffer_start + (int64_t)range->consumed;
}

/* Each of these fails, as damage to the file, if it would leave the range. */
bool range_check_size(const RangeReader *range, uint64_t size, Fault **fault);
bool range_seek(RangeReader *range, int64_t position, Fault **fault);
bool range_skip(RangeReader *range, uint64_t size, Fault **fault);
bool range_read(RangeReader *range, void *bytes, size_t size, Fault **fault);
bool range_read_byte(RangeReader *range, uint8_t *byte, Fault **fault);
bool range_read_varint(RangeReader *range, uint64_t *number, Fault **fault);

/* Sets FAULT_BAD_INPUT for a file that breaks the format's rules. Returns false. */
bool parquet_fail_damaged(const char *cause, Fault **fault);
