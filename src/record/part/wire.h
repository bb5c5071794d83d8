/* Numbers and byte strings as a part stores them. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "src/core/span.h"

/* A number has seven bits to a byte, the lowest first. */
enum {
    WIRE_BITS = 7,
    WIRE_MORE = 1 << WIRE_BITS,
    WIRE_LONGEST_NUMBER = 10,
};

/* As g_string_append_len would grow it, but without a call while there is room. */
static inline char *wire_reserve(GString *bytes, size_t size)
{
    size_t used = bytes->len;
    if (used + size >= bytes->allocated_len)
        g_string_truncate(g_string_set_size(bytes, used + size), used);
    return bytes->str + used;
}

static inline void wire_put_number(GString *bytes, uint64_t number)
{
    char *at = wire_reserve(bytes, WIRE_LONGEST_NUMBER);
    for (; number >= WIRE_MORE; number >>= WIRE_BITS)
        *at++ = (char)(number | WIRE_MORE);
    *at++ = (char)number;
    bytes->len = (size_t)(at - bytes->str);
}

/* The size, the bytes and a NUL, so that scanners can read them in place. */
static inline void wire_put_span(GString *bytes, Span span)
{
    wire_put_number(bytes, span.size);
    char *at = wire_reserve(bytes, span.size + 1);
    if (span.size > 0)
        memcpy(at, span.data, span.size);
    at[span.size] = '\0';
    bytes->len += span.size + 1;
}

/* `text` may be NULL. */
static inline void wire_put_text(GString *bytes, const char *text)
{
    wire_put_number(bytes, text != NULL);
    if (text)
        wire_put_span(bytes, span_of(text));
}

/* Once it is damaged, it gives only zeros and empty text. */
typedef struct {
    const char *at;
    const char *end;
    bool is_damaged;
} WireReader;

static inline WireReader wire_reader(Span bytes)
{
    return (WireReader){ bytes.data, bytes.data + bytes.size };
}

static inline bool wire_require(WireReader *reader, bool holds)
{
    if (!holds)
        *reader = (WireReader){ reader->end, reader->end, true };
    return holds;
}

static inline uint64_t wire_take_number(WireReader *reader)
{
    uint64_t number = 0;
    for (unsigned shift = 0; wire_require(reader, reader->at < reader->end && shift < 64);
         shift += WIRE_BITS) {
        guchar byte = (guchar)*reader->at++;
        number |= (uint64_t)(byte & (WIRE_MORE - 1)) << shift;
        if (byte < WIRE_MORE)
            return number;
    }
    return 0;
}

/* Of things that each take at least a byte. */
static inline size_t wire_take_count(WireReader *reader)
{
    uint64_t count = wire_take_number(reader);
    return wire_require(reader, count <= (uint64_t)(reader->end - reader->at)) ? (size_t)count : 0;
}

static inline Span wire_take_span(WireReader *reader)
{
    size_t size = wire_take_count(reader);
    const char *data = reader->at;
    if (!wire_require(reader, data + size < reader->end && data[size] == '\0'))
        return span_of("");
    reader->at += size + 1;
    return (Span){ data, size };
}

static inline const char *wire_take_text(WireReader *reader)
{
    return wire_take_number(reader) ? wire_take_span(reader).data : NULL;
}
