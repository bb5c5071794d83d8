/* A small JSON document, such as a reply, as a tree whose strings end in NUL. */
#pragma once

#include "src/core/json_token.h"

typedef struct JsonNode {
    ValueKind kind;
    const char *name; /* NULL unless it is a member of an object */
    const char *text; /* of a scalar, without quotes and escapes */
    size_t count;     /* of an object's or array's items */
    const struct JsonNode *items;
} JsonNode;

/* The tree is allocated in `arena`. NULL if the text is not valid JSON. */
const JsonNode *json_tree_parse(Span text, Arena *arena);

/* A member of an object. If `object` is NULL or has no such member, these give NULL, 0 or false. */
const JsonNode *json_find(const JsonNode *object, const char *name);
const char *json_find_text(const JsonNode *object, const char *name);
int64_t json_find_integer(const JsonNode *object, const char *name);
bool json_find_boolean(const JsonNode *object, const char *name);
size_t json_find_length(const JsonNode *object, const char *name);

/* `index` must be less than the array's json_find_length. */
const JsonNode *json_find_item(const JsonNode *object, const char *name, size_t index);
