#include "src/core/json_tree.h"

#include "src/core/json_scan.h"

static const char *copy_text(const JsonToken *token, Arena *arena)
{
    return arena_copy(arena, json_text(token, arena, NULL)).data;
}

static JsonNode build_node(const JsonToken *token, Arena *arena)
{
    if (token->kind != VALUE_OBJECT && token->kind != VALUE_ARRAY)
        return (JsonNode){ token->kind, .text = copy_text(token, arena) };

    g_auto(JsonMembers) members = { 0 };
    json_list_members(token, &members);
    JsonNode *items = arena_alloc(arena, members.count * sizeof *items);
    for (size_t i = 0; i < members.count; i++) {
        items[i] = build_node(&members.items[i].value, arena);
        if (token->kind == VALUE_OBJECT)
            items[i].name = copy_text(&members.items[i].name, arena);
    }
    return (JsonNode){ token->kind, .count = members.count, .items = items };
}

const JsonNode *json_tree_parse(Span text, Arena *arena)
{
    JsonToken token;
    if (!g_utf8_validate_len(text.data, text.size, NULL) ||
        !json_parse(arena_copy(arena, text), JSON_MAX_DEPTH, &token, NULL))
        return NULL;
    JsonNode *root = arena_alloc(arena, sizeof *root);
    *root = build_node(&token, arena);
    return root;
}

const JsonNode *json_find(const JsonNode *object, const char *name)
{
    for (size_t i = 0; object && i < object->count; i++) {
        if (g_strcmp0(object->items[i].name, name) == 0)
            return &object->items[i];
    }
    return NULL;
}

static const JsonNode *find_of_kind(const JsonNode *object, const char *name, ValueKind kind)
{
    static const JsonNode none = { 0 };
    const JsonNode *member = json_find(object, name);
    return member && member->kind == kind ? member : &none;
}

const char *json_find_text(const JsonNode *object, const char *name)
{
    return find_of_kind(object, name, VALUE_STRING)->text;
}

int64_t json_find_integer(const JsonNode *object, const char *name)
{
    const char *digits = find_of_kind(object, name, VALUE_NUMBER)->text;
    gint64 number = 0;
    if (digits)
        g_ascii_string_to_signed(digits, 10, INT64_MIN, INT64_MAX, &number, NULL);
    return number;
}

bool json_find_boolean(const JsonNode *object, const char *name)
{
    return g_strcmp0(find_of_kind(object, name, VALUE_BOOLEAN)->text, "true") == 0;
}

size_t json_find_length(const JsonNode *object, const char *name)
{
    return find_of_kind(object, name, VALUE_ARRAY)->count;
}

const JsonNode *json_find_item(const JsonNode *object, const char *name, size_t index)
{
    return &json_find(object, name)->items[index];
}
