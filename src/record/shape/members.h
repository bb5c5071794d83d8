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
    return (Value){ token->text.data, (uint32_t)token->text.size, token->kind };
}

/* Fails for half a surrogate pair. */
static inline Value value_of_token(const JsonToken *token, Arena *arena, Fault **fault)
{
    Span text = json_text(token, arena, fault);
    return (Value){ text.data, (uint32_t)text.size, token->kind };
}

static inline Value value_copy_json(const GString *json, ValueKind kind, Arena *arena)
{
    Span text = arena_copy(arena, (Span){ json->str, json->len });
    return (Value){ text.data, (uint32_t)text.size, kind };
}

/* Whether it is an object such as MongoDB's {"$date":...}, which stands for one value. */
bool value_is_wrapped_scalar(Value value);

/* Whether it is null, or an object with nothing but such members. */
bool value_holds_nothing(Value value);
