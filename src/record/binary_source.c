#include "src/record/binary_source.h"

#include "src/core/json.h"
#include "src/core/text.h"
#include "src/record/reader.h"
#include "src/record/reject_mark.h"

void binary_source_append_value(GString *json, Value value)
{
    if (value.kind != VALUE_BYTES) {
        value_append_json(json, value);
        return;
    }
    g_string_append(json, "\"\\\\x");
    hex_append(json, value_span(value));
    g_string_append_c(json, '"');
}

void binary_source_keep(RecordBuilder *builder, GString *json)
{
    g_string_assign(json, "{\"$error\":#");
    json_append_string(json, span_of(builder->fault->message));
    for (guint i = 0; i < builder->count; i++) {
        json_add_key(json, builder->names[i].data);
        binary_source_append_value(json, builder->values[i]);
    }
    g_string_append_c(json, '}');
    builder->record.source = arena_copy(builder->arena, (Span){ json->str, json->len });
}

static bool has_kind(const Record *record, ValueKind kind)
{
    for (guint i = 0; i < record->shape->count; i++) {
        if (record->values[i].kind == kind)
            return true;
    }
    return false;
}

/* Ends an object that has been begun with the members of another. */
static void append_members(GString *json, Span object)
{
    if (*json_skip_space(object.data + 1) != '}')
        json_append_separator(json);
    g_string_append_len(json, object.data + 1, (gssize)object.size - 1);
}

void binary_source_mark_as_nested(RecordBuilder *builder, GString *json)
{
    g_string_assign(json, "{");
    reject_mark_add(json, NULL, true);
    append_members(json, builder->record.source);
    builder->record.source = arena_copy(builder->arena, (Span){ json->str, json->len });
}

void binary_source_append(const ReaderContext *context, const Record *record, GString *text)
{
    if (record->fault) {
        g_string_append_len(text, record->source.data, (gssize)record->source.size);
        return;
    }
    bool has_nested_bytes = input_nested_values(context->input.options) == NESTED_WITH_BYTES &&
                            (has_kind(record, VALUE_OBJECT) || has_kind(record, VALUE_ARRAY));
    g_string_append_c(text, '{');
    reject_mark_add(text, record, has_nested_bytes);
    if (record->source.size > 0 && !has_kind(record, VALUE_BYTES)) {
        append_members(text, record->source);
        return;
    }
    for (guint i = 0; i < record->shape->count; i++) {
        json_add_key(text, record->shape->names[i]);
        binary_source_append_value(text, record->values[i]);
    }
    g_string_append_c(text, '}');
}
