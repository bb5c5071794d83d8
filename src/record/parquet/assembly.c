/*
 * A node's first column tells whether it is null or empty, and whether a list goes on. Every entry
 * is then checked against the levels that follow from that, so damage cannot shift values between
 * records. `repetition` is the level that the node's first entries must have.
 */
#include "src/record/parquet/assembly.h"

#include "src/core/json.h"
#include "src/record/binary_source.h"
#include "src/record/input_limits.h"

static const EntryLevels *next_levels(const ColumnSet *set, const SchemaNode *node)
{
    return &set->readers[node->first_column].next;
}

static bool is_null(const ColumnSet *set, const SchemaNode *node)
{
    return node->is_optional && next_levels(set, node)->definition == node->definition - 1;
}

/* A null or an empty list has one entry in each column under it. */
static bool skip_entries(ColumnSet *set, const SchemaNode *node, int repetition, int definition,
                         Fault **fault)
{
    for (size_t i = 0; i < node->column_count; i++) {
        ColumnReader *reader = &set->readers[node->first_column + i];
        if (!column_expect(reader, repetition, definition, fault) ||
            !column_advance(set, reader, fault))
            return false;
    }
    return true;
}

static bool append_node(ColumnSet *set, const SchemaNode *node, int repetition, GString *json,
                        Fault **fault);

static bool append_column(ColumnSet *set, const SchemaNode *node, int repetition, GString *json,
                          Fault **fault)
{
    ColumnReader *reader = &set->readers[node->first_column];
    Value value;
    if (!column_expect(reader, repetition, node->definition, fault) ||
        !column_read_value(set, reader, &value, fault))
        return false;
    bool is_json_text = node->type.meaning == MEANING_JSON && !set->spelling.bad_value;
    if (is_json_text || value.kind == VALUE_NUMBER)
        g_string_append_len(json, value.data, value.size);
    else
        binary_source_append_value(json, value);
    return column_advance(set, reader, fault);
}

static bool append_struct(ColumnSet *set, const SchemaNode *node, int repetition, GString *json,
                          Fault **fault)
{
    for (size_t i = 0; i < node->child_count; i++) {
        g_string_append_c(json, i == 0 ? '{' : ',');
        json_append_string(json, node->children[i].name);
        g_string_append_c(json, ':');
        if (!append_node(set, &node->children[i], repetition, json, fault))
            return false;
    }
    g_string_append_c(json, '}');
    return true;
}

/* JSON's names are strings, so any other key becomes the string of its JSON. */
static bool append_key(ColumnSet *set, const SchemaNode *key, int repetition, GString *json,
                       Fault **fault)
{
    size_t start = json->len;
    if (is_null(set, key))
        fault_set(&set->spelling.bad_value, FAULT_BAD_INPUT, "a map has a key that is null");
    if (!append_node(set, key, repetition, json, fault))
        return false;
    if (json->str[start] != '"') {
        g_autofree char *text = g_strdup(json->str + start);
        json_append_string(g_string_truncate(json, start), span_of(text));
    }
    g_string_append_c(json, ':');
    return true;
}

static bool append_items(ColumnSet *set, const SchemaNode *node, int repetition, GString *json,
                         Fault **fault)
{
    const SchemaNode *item = &node->children[node->child_count - 1];
    for (;;) {
        if (node->kind == NODE_MAP && !append_key(set, node->children, repetition, json, fault))
            return false;
        if (!append_node(set, item, repetition, json, fault))
            return false;
        repetition = node->repetition + 1;
        if (next_levels(set, node)->repetition != repetition)
            return true;
        g_string_append_c(json, ',');
    }
}

static bool append_collection(ColumnSet *set, const SchemaNode *node, int repetition, GString *json,
                              Fault **fault)
{
    bool is_empty = next_levels(set, node)->definition == node->definition;
    g_string_append_c(json, node->kind == NODE_MAP ? '{' : '[');
    if (is_empty ? !skip_entries(set, node, repetition, node->definition, fault)
                 : !append_items(set, node, repetition, json, fault))
        return false;
    g_string_append_c(json, node->kind == NODE_MAP ? '}' : ']');
    return true;
}

static bool append_node(ColumnSet *set, const SchemaNode *node, int repetition, GString *json,
                        Fault **fault)
{
    /* A run of any length takes a few bytes in the file. */
    if (!check_record_size(json->len, set->limits, fault) ||
        !memory_budget_reserve(&set->budget, json->len, fault))
        return false;
    if (is_null(set, node)) {
        g_string_append(json, "null");
        return skip_entries(set, node, repetition, node->definition - 1, fault);
    }
    if (node->kind == NODE_COLUMN)
        return append_column(set, node, repetition, json, fault);
    if (node->kind == NODE_STRUCT)
        return append_struct(set, node, repetition, json, fault);
    return append_collection(set, node, repetition, json, fault);
}

bool parquet_read_nested_field(ColumnSet *set, const SchemaNode *field, GString *json, Arena *arena,
                               Value *value, Fault **fault)
{
    if (is_null(set, field)) {
        *value = (Value){ .kind = VALUE_NULL };
        return skip_entries(set, field, 0, 0, fault);
    }
    if (!append_node(set, field, 0, g_string_truncate(json, 0), fault) ||
        !check_record_size(json->len, set->limits, fault))
        return false;
    Span text = arena_copy(arena, (Span){ json->str, json->len });
    ValueKind kind = field->kind == NODE_LIST ? VALUE_ARRAY : VALUE_OBJECT;
    *value = value_of(text, kind);
    return true;
}
