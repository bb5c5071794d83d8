/* A Span is bytes that someone else owns. They need not end in NUL, and may hold one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define UTF8_BOM "\xEF\xBB\xBF"

typedef struct {
    const char *data;
    size_t size;
} Span;

static inline Span span_of(const char *text)
{
    return (Span){ text, strlen(text) };
}

static inline bool span_equal(Span a, Span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}
