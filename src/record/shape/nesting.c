#include "src/record/shape/nesting.h"

#include "src/core/json.h"
#include "src/record/shape/field_tree.h"

typedef struct {
    GString *json;
    const Record *record;
    const guint *fields;
    const guint *end;
} FieldQueue;

/* The next field, or the parent of it that is at this depth. NULL unless that is in `parent`. */
static const FieldNode *peek_child(const FieldQueue *queue, const FieldNode *parent, guint depth)
{
    if (queue->fields == queue->end)
        return NULL;
    const FieldNode *node = queue->record->shape->nodes[*queue->fields];
    while (node->depth > depth)
        node = node->parent;
    return !parent || node->parent == parent ? node : NULL;
}

/* An array of pairs, of which some element is no pair, can only be an object. */
static bool is_array(const FieldQueue *queue, const FieldNode *parent, guint depth)
{
    FieldQueue ahead = *queue;
    for (const FieldNode *child; (child = peek_child(&ahead, parent, depth)); ahead.fields++) {
        if (child->position < 0)
            return false;
    }
    return parent != NULL;
}

static void append_children(FieldQueue *queue, const FieldNode *parent, guint depth)
{
    GString *json = queue->json;
    bool has_elements = is_array(queue, parent, depth);
    int position = 0;
    g_string_append_c(json, has_elements ? '[' : '{');
    for (const FieldNode *child; (child = peek_child(queue, parent, depth)); position++) {
        for (; has_elements && position < child->position; position++) {
            json_append_separator(json);
            g_string_append(json, "null");
        }
        if (has_elements)
            json_append_separator(json);
        else
            json_add_key(json, child->key.data);

        if (child == queue->record->shape->nodes[*queue->fields])
            value_append_json(json, queue->record->values[*queue->fields++]);
        else
            append_children(queue, child, depth + 1);
    }
    g_string_append_c(json, has_elements ? ']' : '}');
}

void record_append_fields_json(GString *json, const Record *record, const guint *fields,
                               guint count)
{
    if (record->shape->nodes) {
        append_children(&(FieldQueue){ json, record, fields, fields + count }, NULL, 1);
        return;
    }
    g_string_append_c(json, '{');
    for (guint i = 0; i < count; i++) {
        json_add_key(json, record->shape->names[fields[i]]);
        value_append_json(json, record->values[fields[i]]);
    }
    g_string_append_c(json, '}');
}
