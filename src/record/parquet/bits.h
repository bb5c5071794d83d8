/* The forms of integers that Parquet's encodings share. Each `take` fails if `rest` is short. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "src/core/span.h"

enum {
    VARINT_BITS = 7,
    VARINT_CONTINUES = 0x80,
    /* How far past its last byte read_bits may look. Every page is followed by that many. */
    BITS_PADDING = 8,
};

static inline uint32_t read_uint32(const char *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return GUINT32_FROM_LE(number);
}

static inline uint64_t read_uint64(const char *bytes)
{
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return GUINT64_FROM_LE(number);
}

/* Up to 64 bits, packed from the low bit of each byte to the high. */
static inline uint64_t read_bits(const char *bytes, uint64_t first_bit, int width)
{
    const char *start = bytes + first_bit / CHAR_BIT;
    int shift = (int)(first_bit % CHAR_BIT);
    uint64_t bits = read_uint64(start) >> shift;
    if (shift + width > 64)
        bits |= (uint64_t)(guchar)start[sizeof bits] << (64 - shift);
    return width == 64 ? bits : bits & ((UINT64_C(1) << width) - 1);
}

static inline uint64_t zigzag_decode(uint64_t zigzag)
{
    return zigzag >> 1 ^ -(zigzag & 1);
}

static inline bool take_bytes(Span *rest, uint64_t size, Span *bytes)
{
    if (size > rest->size)
        return false;
    *bytes = (Span){ rest->data, size };
    *rest = (Span){ rest->data + size, rest->size - size };
    return true;
}

/* Bytes that follow their count, which has 32 bits. */
static inline bool take_counted_bytes(Span *rest, Span *bytes)
{
    Span count;
    return take_bytes(rest, sizeof(uint32_t), &count) &&
           take_bytes(rest, read_uint32(count.data), bytes);
}

static inline bool take_varint(Span *rest, uint64_t *number)
{
    Span byte;
    *number = 0;
    for (int shift = 0; shift < 64 && take_bytes(rest, 1, &byte); shift += VARINT_BITS) {
        *number |= (uint64_t)((guchar)*byte.data & ~VARINT_CONTINUES) << shift;
        if (!(*byte.data & VARINT_CONTINUES))
            return true;
    }
    return false;
}
