/* PostgreSQL's binary format, which COPY and array parameters share. */
#pragma once

#include "pool/driver/change.h"

/* Appends a value's bytes; false if the type cannot hold it. */
typedef bool BinaryEncoder(GString *out, Cell cell);

/* NULL for a type that must go as text. */
BinaryEncoder *pg_binary_encoder(const Type *type);

/* Appends the length and the value: as `encode` writes it or, if that is NULL, as text. */
bool pg_append_field(GString *out, const Column *column, BinaryEncoder *encode, Cell cell,
                     Fault **fault);

/* Makes room at the end, and returns it. */
static inline char *pg_extend(GString *out, size_t size)
{
    size_t start = out->len;

    if (G_LIKELY(start + size < out->allocated_len))
        out->len += size;
    else
        g_string_set_size(out, start + size);
    return out->str + start;
}

static inline void pg_append_int16(GString *out, int number)
{
    uint16_t bytes = GUINT16_TO_BE((uint16_t)number);

    memcpy(pg_extend(out, sizeof bytes), &bytes, sizeof bytes);
}

static inline void pg_append_int32(GString *out, int64_t number)
{
    uint32_t bytes = GUINT32_TO_BE((uint32_t)number);

    memcpy(pg_extend(out, sizeof bytes), &bytes, sizeof bytes);
}
