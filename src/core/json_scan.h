/*
 * Checks JSON against RFC 8259 and finds its parts, in place. Encoding is the caller's to check.
 * The text must be followed by a byte that cannot continue it, such as NUL.
 *
 * Only json_parse and json_is_valid refuse NaN, Infinity and -Infinity, which Python writes. The
 * others take each as VALUE_UNTYPED.
 */
#pragma once

#include "src/core/json_token.h"

/* Nesting is followed by recursion, so there is a limit whatever max_depth says. */
enum {
    JSON_MAX_DEPTH = 1000
};

typedef struct {
    JsonToken name; /* no text, for an array's element */
    JsonToken value;
} JsonMember;

typedef struct {
    JsonMember *items; /* freed by json_members_clear */
    size_t count;
    size_t capacity;
    size_t limit; /* if not 0, members past this many are checked but not listed */
} JsonMembers;

/* After a failure, `at` is the first byte that does not fit, which may be the end of the text. */
typedef struct {
    const char *at;
    const char *end;
    int depth_left;         /* negative once the text has been found too deep */
    const char *expected;   /* what should have stood there; NULL unless it failed */
    const char *non_finite; /* the last NaN or infinity that it passed, or NULL */
} JsonCursor;

static inline JsonCursor json_cursor(Span text, int max_depth)
{
    return (JsonCursor){ text.data, text.data + text.size, max_depth };
}

static inline const char *json_skip_space(const char *at)
{
    while ((guchar)*at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* Scans the next value. `members`, unless NULL, gets those of an object or array. */
bool json_scan(JsonCursor *cursor, JsonToken *value, JsonMembers *members);

/*
 * Enters the object or array at the cursor, and stops at the value with this name or index. False
 * if there is none, which is a failure only if `expected` is set.
 */
bool json_descend(JsonCursor *cursor, const char *step);

/* Sets FAULT_BAD_INPUT from a cursor that has failed. Returns false. */
bool json_syntax_fault(const JsonCursor *cursor, Fault **fault);

/* Scans text that should be one value and no more. */
bool json_parse(Span text, int max_depth, JsonToken *value, Fault **fault);

/* Whether the text, which needs no byte after it, is one value in valid UTF-8. */
bool json_is_valid(Span text);

/* Lists an object's or array's members; any other value has none. */
void json_list_members(const JsonToken *container, JsonMembers *members);

/* Goes through an array's elements without a list, which would take many times the text's size. */
static inline JsonCursor json_elements(const JsonToken *array)
{
    return json_cursor(array->kind == VALUE_ARRAY ? array->text : span_of("]"), JSON_MAX_DEPTH);
}
bool json_next_element(JsonCursor *elements, JsonToken *element);

/* The value of an object's member; VALUE_NULL without text if there is none. */
JsonToken json_get(const JsonToken *object, const char *name);
JsonToken json_member(const JsonMembers *members, const char *name);

static inline void json_members_clear(JsonMembers *members)
{
    g_free(members->items);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JsonMembers, json_members_clear)

/* Tracks brackets and quotes, to split text that arrives in pieces. It validates nothing. */
typedef struct {
    int depth;
    bool in_string;
    bool escaped;
} JsonNesting;

static inline void json_nesting_track(JsonNesting *nesting, char byte)
{
    if (nesting->escaped)
        nesting->escaped = false;
    else if (byte == '"')
        nesting->in_string = !nesting->in_string;
    else if (nesting->in_string)
        nesting->escaped = byte == '\\';
    else
        nesting->depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
}
