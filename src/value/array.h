/* The spelling of an array in a cell, {1,"a b",NULL,{2}}, which is also PostgreSQL's. */
#pragma once

#include "src/value/cursor.h"

typedef enum {
    ARRAY_START, /* nothing has been read; never returned */
    ARRAY_OPEN,
    ARRAY_CLOSE,
    ARRAY_NULL,
    ARRAY_ELEMENT,
    ARRAY_END,
    ARRAY_MALFORMED,
} ArrayToken;

typedef struct {
    Cursor cursor;
    int depth;
    ArrayToken previous;
} ArrayScanner;

static inline ArrayScanner array_scanner(Span text)
{
    return (ArrayScanner){ .cursor = cursor_over(text) };
}

/* For ARRAY_ELEMENT, `element` is set to its text without quotes and escapes. */
ArrayToken array_next(ArrayScanner *scanner, GString *element);
