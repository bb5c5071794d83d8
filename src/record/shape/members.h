/* Goes through the members of a nested value, which is valid JSON, without making a list. */
#pragma once

#include "src/core/json_scan.h"
#include "src/record/record.h"
#include "src/record/shape/field_path.h"

typedef struct {
    JsonCursor cursor;
    bool is_array;
    int position;   /* of the current member, from 0 */
    JsonToken name; /* no text, for an array's element */
    JsonToken value;
    const char *start; /* of the member's text, which ends at the cursor */
} MemberWalk;

static inline bool value_is_nested(Value value)
{
    return value.kind == VALUE_OBJECT || value.kind == VALUE_ARRAY;
}

static inline MemberWalk member_walk(Value container)
{
    return (MemberWalk){ json_cursor(value_span(container), JSON_MAX_DEPTH),
                         container.kind == VALUE_ARRAY, -1 };
}

/* The text is known to be valid, so this only looks for the closing quote. */
static inline const char *read_valid_name(const char *quote, JsonToken *name)
{
    const char *at = quote + 1;
    bool escaped = false;
    for (; *at != '"'; at++) {
        if (G_UNLIKELY(*at == '\\')) {
            escaped = true;
            at++;
        }
    }
    *name = (JsonToken){ { quote + 1, (size_t)(at - quote - 1) }, VALUE_STRING, escaped };
    return at + 1;
}

/*
 * Stops at the start of the next member's value, and the caller must move the cursor to its end. If
 * there is none, stops past the end of the container.
 */
static inline bool member_walk_enter(MemberWalk *walk)
{
    char closer = walk->is_array ? ']' : '}';
    const char *at = json_skip_space(walk->cursor.at);
    if (*at != closer)
        at = json_skip_space(at + 1);
    if (*at == closer) {
        walk->cursor.at = at + 1;
        return false;
    }
    walk->position++;
    walk->start = at;
    if (walk->is_array)
        walk->name = (JsonToken){ 0 };
    else
        at = json_skip_space(json_skip_space(read_valid_name(at, &walk->name)) + 1);
    walk->cursor.at = at;
    return true;
}

bool member_walk_next(MemberWalk *walk);

/*
 * If the current element is only a key and a value, as OpenTelemetry's attributes and AWS's tags
 * are, makes it a member of that name.
 */
bool member_walk_open_pair(MemberWalk *walk);

/* A name to compare with options. It keeps its escapes if they are no text, or hold a NUL. */
const char *member_name(const JsonToken *name, Arena *arena);

/* The value at a path that is spelt exactly; without text if there is none. */
JsonToken member_find(const JsonToken *container, const FieldPath *path, Arena *scratch);

/* A string keeps its escapes. */
static inline Value value_as_written(const JsonToken *token)
{
    return value_of(token->text, token->kind);
}

/* Fails for half a surrogate pair. */
static inline Value value_of_token(const JsonToken *token, Arena *arena, Fault **fault)
{
    Span text = json_text(token, arena, fault);
    return value_of(text, token->kind);
}

static inline Value value_copy_json(const GString *json, ValueKind kind, Arena *arena)
{
    Span text = arena_copy(arena, (Span){ json->str, json->len });
    return value_of(text, kind);
}

/* Whether the object is one such as MongoDB's {"$date":...}, which stands for one value. */
static inline bool object_is_wrapped_scalar(const char *object)
{
    const char *first = json_skip_space(object + 1);
    return first[0] == '"' && first[1] == '$';
}

/* Whether it is null, or an object with nothing but such members. */
bool value_holds_nothing(Value value);
