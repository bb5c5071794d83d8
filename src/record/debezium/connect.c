#include "src/record/debezium/connect.h"

#include "src/core/json.h"
#include "src/core/text.h"
#include "src/record/logical.h"

/* How a field's values, or an array's innermost elements, are encoded. */
typedef struct {
    const LogicalType *logical; /* or NULL */
    int64_t parameter;
    bool is_bytes;
} ConnectEncoding;

struct ConnectSchema {
    GString *schema;
    bool of_part;
    GHashTable *encodings; /* by field name, for those that are not plain JSON */
    GHashTable *defaults;  /* by field name, as JSON */
    GString *scratch;
};

ConnectSchema *connect_schema_new(void)
{
    ConnectSchema *connect = g_new0(ConnectSchema, 1);
    connect->schema = g_string_new(NULL);
    connect->encodings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    connect->defaults = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    connect->scratch = g_string_new(NULL);
    return connect;
}

void connect_schema_free(ConnectSchema *connect)
{
    g_string_free(connect->schema, true);
    g_hash_table_unref(connect->encodings);
    g_hash_table_unref(connect->defaults);
    g_string_free(connect->scratch, true);
    g_free(connect);
}

static ConnectEncoding encoding_of(JsonToken field)
{
    for (JsonToken items; (items = json_get(&field, "items")).kind == VALUE_OBJECT;)
        field = items;
    JsonToken type = json_get(&field, "type");
    JsonToken parameters = json_get(&field, "parameters");
    ConnectEncoding encoding = { logical_find(json_get(&field, "name").text), 0,
                                 json_is_string(&type, "bytes") };
    if (!json_integer(json_get(&parameters, "scale"), &encoding.parameter))
        json_integer(json_get(&parameters, "length"), &encoding.parameter);
    return encoding;
}

static void note_default(ConnectSchema *connect, const JsonToken *field, Span name)
{
    JsonToken value = json_get(field, "default");
    if (!name.data || !value.text.data)
        return;
    Span written = json_raw_text(&value);
    g_hash_table_insert(connect->defaults, g_strndup(name.data, name.size),
                        g_strndup(written.data, written.size));
}

static void learn_schema(ConnectSchema *connect, const JsonToken *schema, const char *part)
{
    JsonToken array = json_get(schema, "fields");
    JsonCursor fields = json_elements(&array);
    JsonToken field;
    g_autoptr(Arena) arena = arena_new();
    while (json_next_element(&fields, &field)) {
        JsonToken name = json_get(&field, "field");
        if (part) {
            if (json_is_string(&name, part))
                learn_schema(connect, &field, NULL);
            continue;
        }
        ConnectEncoding encoding = encoding_of(field);
        Span text = json_text(&name, arena, NULL);
        if (name.kind == VALUE_STRING && (encoding.logical || encoding.is_bytes))
            g_hash_table_insert(connect->encodings, g_strndup(text.data, text.size),
                                g_memdup2(&encoding, sizeof encoding));
        note_default(connect, &field, name.text);
    }
}

/* An envelope's before and after share a schema, so the cache does not tell them apart. */
void connect_schema_set(ConnectSchema *connect, const JsonToken *schema, const char *part)
{
    if (connect->of_part == (part != NULL) &&
        span_equal(schema->text, (Span){ connect->schema->str, connect->schema->len }))
        return;
    connect->of_part = part;
    g_string_append_len(g_string_truncate(connect->schema, 0), schema->text.data,
                        (gssize)schema->text.size);
    g_hash_table_remove_all(connect->encodings);
    g_hash_table_remove_all(connect->defaults);
    learn_schema(connect, schema, part);
}

bool connect_schema_is_known(const ConnectSchema *connect)
{
    return connect->schema->str[0] == '{';
}

bool connect_schema_is_default(ConnectSchema *connect, const JsonMember *member)
{
    Span name = member->name.text;
    g_string_append_len(g_string_truncate(connect->scratch, 0), name.data, (gssize)name.size);
    const char *written = g_hash_table_lookup(connect->defaults, connect->scratch->str);
    return written && span_equal(json_raw_text(&member->value), span_of(written));
}

static bool decode_base64(const JsonToken *token, RecordBuilder *builder, Span *bytes)
{
    Span text = json_text(token, builder->arena, &builder->fault);
    return base64_decode(text, BASE64_STRICT, builder->arena, bytes) ||
           fault_set(&builder->fault, FAULT_BAD_INPUT, "%s is not base64", excerpt(text).text);
}

static bool is_variable_decimal(const JsonToken *value)
{
    return value->kind == VALUE_OBJECT && json_get(value, "scale").kind == VALUE_NUMBER &&
           json_get(value, "value").kind == VALUE_STRING;
}

static bool append_decoded(GString *json, const ConnectEncoding *encoding, const JsonToken *value,
                           RecordBuilder *builder)
{
    const LogicalType *logical = encoding->logical;
    int64_t number;
    Span bytes;
    if (value->kind == VALUE_ARRAY) {
        JsonCursor elements = json_elements(value);
        JsonToken element;
        g_string_append_c(json, '[');
        while (!builder->fault && json_next_element(&elements, &element)) {
            json_append_separator(json);
            append_decoded(json, encoding, &element, builder);
        }
        g_string_append_c(json, ']');
        return !builder->fault;
    }
    if (is_variable_decimal(value) && json_integer(json_get(value, "scale"), &number)) {
        JsonToken digits = json_get(value, "value");
        return decode_base64(&digits, builder, &bytes) &&
               logical_append_bytes(json, LOGICAL_DECIMAL, bytes, number, &builder->fault);
    }
    if (logical && logical_is_temporal(logical) && value->kind == VALUE_NUMBER) {
        if (!json_integer(*value, &number))
            return fault_set(&builder->fault, FAULT_BAD_INPUT, "%s is not a valid %s",
                             excerpt(value->text).text, logical->name);
        return logical_append_temporal(json, logical, number, &builder->fault);
    }
    if (logical && encoding->is_bytes && value->kind == VALUE_STRING)
        return decode_base64(value, builder, &bytes) &&
               logical_append_bytes(json, logical->kind, bytes, encoding->parameter,
                                    &builder->fault);
    /* Null, or a decimal that the converter was told to write as a number. */
    Span written = json_raw_text(value);
    g_string_append_len(json, written.data, (gssize)written.size);
    return true;
}

static bool decode(ConnectSchema *connect, const ConnectEncoding *encoding, JsonToken *value,
                   RecordBuilder *builder)
{
    if (encoding->is_bytes && !encoding->logical && value->kind == VALUE_STRING) {
        Span bytes;
        if (!decode_base64(value, builder, &bytes))
            return false;
        *value = (JsonToken){ bytes, VALUE_BYTES };
        return true;
    }
    GString *json = g_string_truncate(connect->scratch, 0);
    if (!append_decoded(json, encoding, value, builder))
        return false;
    JsonCursor cursor =
        json_cursor(arena_copy(builder->arena, (Span){ json->str, json->len }), JSON_MAX_DEPTH);
    return json_scan(&cursor, value, NULL);
}

void connect_schema_add_field(ConnectSchema *connect, const JsonMember *member,
                              RecordBuilder *builder)
{
    static const ConnectEncoding self_describing = { 0 };
    Span name = json_text(&member->name, builder->arena, &builder->fault);
    JsonToken value = member->value;
    g_string_append_len(g_string_truncate(connect->scratch, 0), name.data, (gssize)name.size);
    const ConnectEncoding *encoding =
        g_hash_table_lookup(connect->encodings, connect->scratch->str);
    if (!encoding && is_variable_decimal(&value))
        encoding = &self_describing;
    if (builder->fault)
        return;
    if (encoding && !decode(connect, encoding, &value, builder))
        fault_prefix(&builder->fault, "field %s: ", excerpt(name).text);
    else
        builder_add(builder, name, json_text(&value, builder->arena, &builder->fault), value.kind);
}
