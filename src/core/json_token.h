/* A JSON value as it stands in text that json_scan.h has checked. */
#pragma once

#include "src/core/arena.h"
#include "src/core/fault.h"

/* JSON's kinds of value, and two more for records of other formats. */
typedef enum {
    VALUE_NULL,
    VALUE_BOOLEAN, /* true or false */
    VALUE_NUMBER,  /* in JSON's grammar, exactly as it was written */
    VALUE_STRING,  /* valid UTF-8, which may hold NUL */
    VALUE_UNTYPED, /* likewise, from a format such as CSV that does not tell text from numbers */
    VALUE_OBJECT,  /* JSON text */
    VALUE_ARRAY,   /* JSON text */
    VALUE_BYTES,   /* already decoded */
} ValueKind;

/* A string's text lacks the quotes, and still has its escapes. */
typedef struct {
    Span text;
    ValueKind kind;
    bool escaped; /* for an object or array: it holds a bare NaN or infinity */
} JsonToken;

Span json_decode(const JsonToken *token, Arena *arena, Fault **fault);

/*
 * The token's text, in `arena` if need be: a string's without escapes, and an object's or array's
 * as valid JSON, with each NaN or infinity in quotes. Half a surrogate pair sets `fault`.
 */
static inline Span json_text(const JsonToken *token, Arena *arena, Fault **fault)
{
    return token->escaped ? json_decode(token, arena, fault) : token->text;
}

/* The text with a string's quotes and escapes. */
Span json_raw_text(const JsonToken *token);

bool json_is_string(const JsonToken *token, const char *text);

/* Accepts a number, or a string that holds one. */
bool json_integer(JsonToken token, int64_t *number);
