#include "src/record/debezium/connect.h"

#include "src/core/json.h"
#include "src/record/logical.h"

/* How a field's values, or an array's innermost elements, are encoded. */
typedef struct {
    const Logical *logical; /* or NULL */
    int64_t parameter;
    bool is_bytes;
} Encoding;

struct ConnectRows {
    GString *schema;
    bool of_part;
    GHashTable *encodings; /* by field name, for those that are not plain JSON */
    GHashTable *defaults;  /* by field name, as JSON */
    GString *scratch;
};

ConnectRows *connect_rows_new(void)
{
    ConnectRows *rows = g_new0(ConnectRows, 1);
    rows->schema = g_string_new(NULL);
    rows->encodings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    rows->defaults = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    rows->scratch = g_string_new(NULL);
    return rows;
}

void connect_rows_free(ConnectRows *rows)
{
    g_string_free(rows->schema, true);
    g_hash_table_unref(rows->encodings);
    g_hash_table_unref(rows->defaults);
    g_string_free(rows->scratch, true);
    g_free(rows);
}

static Encoding encoding_of(JsonToken field)
{
    for (JsonToken items; (items = json_get(&field, "items")).kind == VALUE_OBJECT;)
        field = items;
    JsonToken type = json_get(&field, "type");
    JsonToken parameters = json_get(&field, "parameters");
    Encoding encoding = { logical_find(json_get(&field, "name").text), 0,
                          json_is_string(&type, "bytes") };
    if (!json_integer(json_get(&parameters, "scale"), &encoding.parameter))
        json_integer(json_get(&parameters, "length"), &encoding.parameter);
    return encoding;
}

static void note_default(ConnectRows *rows, const JsonToken *field, Span name)
{
    JsonToken value = json_get(field, "default");
    if (!name.data || !value.text.data)
        return;
    Span written = json_written(&value);
    g_hash_table_insert(rows->defaults, g_strndup(name.data, name.size),
                        g_strndup(written.data, written.size));
}

static void learn_schema(ConnectRows *rows, const JsonToken *schema, const char *part)
{
    JsonToken array = json_get(schema, "fields");
    JsonCursor fields = json_elements(&array);
    JsonToken field;
    g_autoptr(Arena) arena = arena_new();
    while (json_next_element(&fields, &field)) {
        JsonToken name = json_get(&field, "field");
        if (part) {
            if (json_is_string(&name, part))
                learn_schema(rows, &field, NULL);
            continue;
        }
        Encoding encoding = encoding_of(field);
        Span text = json_text(&name, arena, NULL);
        if (name.kind == VALUE_STRING && (encoding.logical || encoding.is_bytes))
            g_hash_table_insert(rows->encodings, g_strndup(text.data, text.size),
                                g_memdup2(&encoding, sizeof encoding));
        note_default(rows, &field, name.text);
    }
}

/* An envelope's before and after have one schema, so which part it was does not matter. */
void connect_rows_set_schema(ConnectRows *rows, const JsonToken *schema, const char *part)
{
    if (rows->of_part == (part != NULL) &&
        span_equal(schema->text, (Span){ rows->schema->str, rows->schema->len }))
        return;
    rows->of_part = part;
    g_string_append_len(g_string_truncate(rows->schema, 0), schema->text.data,
                        (gssize)schema->text.size);
    g_hash_table_remove_all(rows->encodings);
    g_hash_table_remove_all(rows->defaults);
    learn_schema(rows, schema, part);
}

bool connect_rows_have_schema(const ConnectRows *rows)
{
    return rows->schema->str[0] == '{';
}

bool connect_rows_is_default(ConnectRows *rows, const JsonMember *member)
{
    Span name = member->name.text;
    g_string_append_len(g_string_truncate(rows->scratch, 0), name.data, (gssize)name.size);
    const char *written = g_hash_table_lookup(rows->defaults, rows->scratch->str);
    return written && span_equal(json_written(&member->value), span_of(written));
}

static bool decode_base64(const JsonToken *token, Draft *draft, Span *bytes)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Span text = arena_copy(draft->arena, json_text(token, draft->arena, &draft->fault));
    size_t digits = strspn(text.data, alphabet);
    size_t padding = strspn(text.data + digits, "=");
    /* GLib would pass over whatever does not belong. */
    if (token->kind != VALUE_STRING || text.size % 4 || digits + padding < text.size || padding > 2)
        return fault_set(&draft->fault, FAULT_BAD_INPUT, "%s is not base64", excerpt(text).text);
    *bytes = text;
    if (text.size > 0)
        g_base64_decode_inplace((char *)text.data, &bytes->size);
    return true;
}

static bool is_variable_decimal(const JsonToken *value)
{
    return value->kind == VALUE_OBJECT && json_get(value, "scale").kind == VALUE_NUMBER &&
           json_get(value, "value").kind == VALUE_STRING;
}

static bool append_decoded(GString *json, const Encoding *encoding, const JsonToken *value,
                           Draft *draft)
{
    const Logical *logical = encoding->logical;
    int64_t number;
    Span bytes;
    if (value->kind == VALUE_ARRAY) {
        JsonCursor elements = json_elements(value);
        JsonToken element;
        g_string_append_c(json, '[');
        while (!draft->fault && json_next_element(&elements, &element)) {
            json_append_separator(json);
            append_decoded(json, encoding, &element, draft);
        }
        g_string_append_c(json, ']');
        return !draft->fault;
    }
    if (is_variable_decimal(value) && json_integer(json_get(value, "scale"), &number)) {
        JsonToken digits = json_get(value, "value");
        return decode_base64(&digits, draft, &bytes) &&
               logical_append_bytes(json, LOGICAL_DECIMAL, bytes, number, &draft->fault);
    }
    if (logical && logical_is_temporal(logical) && value->kind == VALUE_NUMBER) {
        if (!json_integer(*value, &number))
            return fault_set(&draft->fault, FAULT_BAD_INPUT, "%s is not a valid %s",
                             excerpt(value->text).text, logical->name);
        return logical_append_temporal(json, logical, number, &draft->fault);
    }
    if (logical && encoding->is_bytes && value->kind == VALUE_STRING)
        return decode_base64(value, draft, &bytes) &&
               logical_append_bytes(json, logical->kind, bytes, encoding->parameter, &draft->fault);
    /* Null, or a decimal that the converter was told to write as a number. */
    Span written = json_written(value);
    g_string_append_len(json, written.data, (gssize)written.size);
    return true;
}

static bool decode(ConnectRows *rows, const Encoding *encoding, JsonToken *value, Draft *draft)
{
    if (encoding->is_bytes && !encoding->logical && value->kind == VALUE_STRING) {
        Span bytes;
        if (!decode_base64(value, draft, &bytes))
            return false;
        *value = (JsonToken){ bytes, VALUE_BYTES };
        return true;
    }
    GString *json = g_string_truncate(rows->scratch, 0);
    if (!append_decoded(json, encoding, value, draft))
        return false;
    JsonCursor cursor =
        json_cursor(arena_copy(draft->arena, (Span){ json->str, json->len }), JSON_DEEPEST);
    return json_scan(&cursor, value, NULL);
}

void connect_rows_add(ConnectRows *rows, const JsonMember *member, Draft *draft)
{
    static const Encoding self_describing = { 0 };
    Span name = json_text(&member->name, draft->arena, &draft->fault);
    JsonToken value = member->value;
    g_string_append_len(g_string_truncate(rows->scratch, 0), name.data, (gssize)name.size);
    const Encoding *encoding = g_hash_table_lookup(rows->encodings, rows->scratch->str);
    if (!encoding && is_variable_decimal(&value))
        encoding = &self_describing;
    if (draft->fault)
        return;
    if (encoding && !decode(rows, encoding, &value, draft))
        fault_prefix(&draft->fault, "field %s: ", excerpt(name).text);
    else
        draft_add(draft, name, json_text(&value, draft->arena, &draft->fault), value.kind);
}
