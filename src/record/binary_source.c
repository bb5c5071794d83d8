#include "src/record/binary_source.h"

#include "src/core/json.h"
#include "src/core/text.h"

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
    g_string_assign(json, "{");
    for (guint i = 0; i < builder->count; i++) {
        json_add_key(json, builder->names[i].data);
        binary_source_append_value(json, builder->values[i]);
    }
    g_string_append_c(json, '}');
    builder->record.source = arena_copy(builder->arena, (Span){ json->str, json->len });
}

static bool has_bytes(const Record *record)
{
    for (guint i = 0; i < record->shape->count; i++) {
        if (record->values[i].kind == VALUE_BYTES)
            return true;
    }
    return false;
}

void binary_source_append(const ReaderContext *context G_GNUC_UNUSED, const Record *record,
                          GString *text)
{
    if (record->fault || (record->source.size > 0 && !has_bytes(record))) {
        g_string_append_len(text, record->source.data, (gssize)record->source.size);
        return;
    }
    g_string_append_c(text, '{');
    for (guint i = 0; i < record->shape->count; i++) {
        json_add_key(text, record->shape->names[i]);
        binary_source_append_value(text, record->values[i]);
    }
    g_string_append_c(text, '}');
}
