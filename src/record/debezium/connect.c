#include "src/record/debezium/connect.h"

#include "src/core/json.h"
#include "src/core/text.h"
#include "src/record/logical.h"

typedef struct {
    Span name;
    Span default_value; /* as JSON; empty if it has none */
    /* How its values, or an array's innermost elements, are encoded. */
    const LogicalType *logical; /* or NULL */
    int64_t parameter;
    bool is_bytes;
} ConnectField;

struct ConnectSchema {
    Arena *arena; /* holds the schema's text and its fields */
    JsonToken schema;
    bool of_part;
    GHashTable *fields; /* by name */
    GString *scratch;
};

ConnectSchema *connect_schema_new(void)
{
    ConnectSchema *connect = g_new0(ConnectSchema, 1);
    connect->arena = arena_new();
    connect->fields = span_table_new();
    connect->scratch = g_string_new(NULL);
    return connect;
}

void connect_schema_free(ConnectSchema *connect)
{
    arena_free(connect->arena);
    g_hash_table_unref(connect->fields);
    g_string_free(connect->scratch, true);
    g_free(connect);
}

static void learn_field(ConnectSchema *connect, const JsonToken *name, JsonToken json)
{
    JsonToken default_value = json_get(&json, "default");
    for (JsonToken items; (items = json_get(&json, "items")).kind == VALUE_OBJECT;)
        json = items;
    JsonToken type = json_get(&json, "type");
    ConnectField *field = arena_alloc(connect->arena, sizeof *field);
    *field = (ConnectField){ .name = json_text(name, connect->arena, NULL),
                             .default_value = json_raw_text(&default_value),
                             .logical = logical_find(json_get(&json, "name").text),
                             .parameter = logical_parameter(json_get(&json, "parameters")),
                             .is_bytes = json_is_string(&type, "bytes") };
    g_hash_table_insert(connect->fields, &field->name, field);
}

static void learn_schema(ConnectSchema *connect, const JsonToken *schema, const char *part)
{
    JsonToken array = json_get(schema, "fields");
    JsonCursor fields = json_elements(&array);
    for (JsonToken field; json_next_element(&fields, &field);) {
        JsonToken name = json_get(&field, "field");
        if (part && json_is_string(&name, part))
            learn_schema(connect, &field, NULL);
        else if (!part && name.kind == VALUE_STRING)
            learn_field(connect, &name, field);
    }
}

/* An envelope's before and after share a schema, so the cache does not tell them apart. */
void connect_schema_set(ConnectSchema *connect, const JsonToken *schema, const char *part)
{
    if (connect->of_part == (part != NULL) && span_equal(schema->text, connect->schema.text))
        return;
    g_hash_table_remove_all(connect->fields);
    arena_clear(connect->arena);
    connect->of_part = part;
    connect->schema = (JsonToken){ arena_copy(connect->arena, schema->text), schema->kind };
    learn_schema(connect, &connect->schema, part);
}

bool connect_schema_is_known(const ConnectSchema *connect)
{
    return connect->schema.kind == VALUE_OBJECT;
}

static const ConnectField *find_field(const ConnectSchema *connect, Span name)
{
    static const ConnectField plain = { 0 };
    const ConnectField *field = g_hash_table_lookup(connect->fields, &name);
    return field ? field : &plain;
}

bool connect_schema_is_default(const ConnectSchema *connect, Span name, const JsonToken *value)
{
    return span_equal(json_raw_text(value), find_field(connect, name)->default_value);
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

/* Whether it is one, or an array whose first element other than null is. */
static bool holds_variable_decimals(const JsonToken *value)
{
    JsonCursor elements = json_elements(value);
    JsonToken element;
    while (json_next_element(&elements, &element)) {
        if (element.kind != VALUE_NULL)
            return is_variable_decimal(&element);
    }
    return is_variable_decimal(value);
}

static bool append_decoded(GString *json, const ConnectField *field, const JsonToken *value,
                           RecordBuilder *builder)
{
    const LogicalType *logical = field->logical;
    int64_t number;
    Span bytes;
    if (value->kind == VALUE_ARRAY) {
        JsonCursor elements = json_elements(value);
        JsonToken element;
        g_string_append_c(json, '[');
        while (!builder->fault && json_next_element(&elements, &element)) {
            json_append_separator(json);
            append_decoded(json, field, &element, builder);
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
    if (logical && logical->kind == LOGICAL_ISO_LOCAL && value->kind == VALUE_STRING) {
        logical_append_iso_local(json, json_text(value, builder->arena, &builder->fault));
        return !builder->fault;
    }
    if (logical && field->is_bytes && value->kind == VALUE_STRING)
        return decode_base64(value, builder, &bytes) &&
               logical_append_bytes(json, logical->kind, bytes, field->parameter, &builder->fault);
    /* Null, or a decimal that the converter was told to write as a number. */
    Span written = json_raw_text(value);
    g_string_append_len(json, written.data, (gssize)written.size);
    return true;
}

static bool decode(ConnectSchema *connect, const ConnectField *field, JsonToken *value,
                   RecordBuilder *builder)
{
    if (field->is_bytes && !field->logical && value->kind == VALUE_STRING) {
        Span bytes;
        if (!decode_base64(value, builder, &bytes))
            return false;
        *value = (JsonToken){ bytes, VALUE_BYTES };
        return true;
    }
    GString *json = g_string_truncate(connect->scratch, 0);
    if (!append_decoded(json, field, value, builder))
        return false;
    JsonCursor cursor =
        json_cursor(arena_copy(builder->arena, (Span){ json->str, json->len }), JSON_MAX_DEPTH);
    return json_scan(&cursor, value, NULL);
}

void connect_schema_add_field(ConnectSchema *connect, const JsonMember *member,
                              RecordBuilder *builder)
{
    Span name = json_text(&member->name, builder->arena, &builder->fault);
    if (builder->fault)
        return;
    JsonToken value = member->value;
    const ConnectField *field = find_field(connect, name);
    /* A variable decimal carries its scale, and so needs no schema. */
    bool is_encoded = field->logical || field->is_bytes ||
                      (value.kind >= VALUE_OBJECT && holds_variable_decimals(&value));
    if (is_encoded && !decode(connect, field, &value, builder))
        fault_prefix(&builder->fault, "field %s: ", excerpt(name).text);
    else
        builder_add(builder, name, json_text(&value, builder->arena, &builder->fault), value.kind);
}
