#include "src/record/reject_mark.h"

#include "src/core/json.h"
#include "src/core/text.h"

#define BYTES "bytes"
#define NESTED_BYTES "nested_bytes"

void reject_mark_add(GString *json, const Record *record, bool has_nested_bytes)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; record && i < record->shape->count; i++) {
        if (record->values[i].kind != VALUE_BYTES)
            continue;
        g_string_append(names, names->len > 0 ? "," : "");
        json_append_string(names, span_of(record->shape->names[i]));
    }
    if (names->len == 0 && !has_nested_bytes)
        return;
    json_add_key(json, REJECT_MARK);
    g_string_append_c(json, '{');
    if (names->len > 0)
        g_string_append_printf(json, "\"" BYTES "\":[%s]", names->str);
    if (has_nested_bytes) {
        json_add_key(json, NESTED_BYTES);
        g_string_append(json, "true");
    }
    g_string_append_c(json, '}');
}

void reject_mark_restore_bytes(const JsonToken *mark, RecordBuilder *builder)
{
    JsonToken list = json_get(mark, BYTES);
    JsonCursor elements = json_elements(&list);
    JsonToken name;
    g_autofree Span *names = g_new(Span, builder->count);
    g_autoptr(GHashTable) listed = span_table_new();
    for (guint i = 0; i < builder->count && json_next_element(&elements, &name); i++) {
        names[i] = json_text(&name, builder->arena, &builder->fault);
        g_hash_table_add(listed, &names[i]);
    }

    for (guint i = 0; i < builder->count; i++) {
        Span text = value_span(builder->values[i]);
        Span bytes;
        if (hex_is_escaped(text) && g_hash_table_contains(listed, &builder->names[i]) &&
            hex_decode((Span){ text.data + 2, text.size - 2 }, builder->arena, &bytes))
            builder->values[i] = value_of(bytes, VALUE_BYTES);
    }
}

bool reject_mark_has_nested_bytes(const Record *record)
{
    JsonToken whole = { record->source, VALUE_OBJECT };
    if (whole.text.size == 0 || *whole.text.data != '{')
        return false;
    JsonToken mark = json_get(&whole, REJECT_MARK);
    JsonToken flag = json_get(&mark, NESTED_BYTES);
    return flag.kind == VALUE_BOOLEAN && *flag.text.data == 't';
}
