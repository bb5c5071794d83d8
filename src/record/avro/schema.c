#include "src/record/avro/schema.h"

#include "src/record/builder.h"

enum {
    MAX_SCHEMA_SIZE = 4 * 1024 * 1024,
    MAX_SCHEMA_DEPTH = 256
};

struct AvroSchema {
    Arena *arena;
    GHashTable *named; /* types by full name */
    const AvroType *root;
};

static const char *const kind_names[AVRO_UNION] = {
    "null",   "boolean", "int",  "long",  "float", "double", "bytes",
    "string", "record",  "enum", "array", "map",   "fixed",
};

static const AvroType *parse_type(AvroSchema *schema, const JsonToken *json, const char *space,
                                  Fault **fault);

static AvroType *new_type(AvroSchema *schema, AvroKind kind)
{
    AvroType *type = arena_alloc(schema->arena, sizeof *type);
    *type = (AvroType){ kind };
    return type;
}

static void allocate_parts(AvroSchema *schema, AvroType *type, size_t count)
{
    type->count = count;
    type->names = arena_alloc(schema->arena, count * sizeof *type->names);
    type->parts = arena_alloc(schema->arena, count * sizeof *type->parts);
}

/* AVRO_UNION, which has no name, if the name is not that of a built-in type. */
static AvroKind kind_named(const JsonToken *name)
{
    AvroKind kind = 0;
    while (kind < AVRO_UNION && !json_is_string(name, kind_names[kind]))
        kind++;
    return json_is_string(name, "error") ? AVRO_RECORD : kind;
}

static char *full_name(const JsonToken *name, const char *space)
{
    g_autofree char *plain = g_strndup(name->text.data, name->text.size);
    return strchr(plain, '.') || !*space ? g_strdup(plain) : g_strjoin(".", space, plain, NULL);
}

static const AvroType *find_type(AvroSchema *schema, const JsonToken *name, const char *space,
                                 Fault **fault)
{
    AvroKind kind = kind_named(name);
    if (kind < AVRO_RECORD)
        return new_type(schema, kind);
    g_autofree char *qualified = full_name(name, space);
    g_autofree char *plain = full_name(name, "");
    const AvroType *type = g_hash_table_lookup(schema->named, qualified);
    if (!type)
        type = g_hash_table_lookup(schema->named, plain);
    if (!type)
        fault_set(fault, FAULT_BAD_INPUT, "there is no type %s", excerpt(name->text).text);
    return type;
}

static bool require_member(const JsonMembers *members, const char *name, ValueKind kind,
                           JsonToken *value, Fault **fault)
{
    *value = json_member(members, name);
    return value->kind == kind || fault_set(fault, FAULT_BAD_INPUT, "\"%s\" is missing", name);
}

/* A record's fields or an enum's symbols. */
static bool parse_names(AvroSchema *schema, AvroType *type, const JsonMembers *members,
                        const char *space, Fault **fault)
{
    bool is_record = type->kind == AVRO_RECORD;
    JsonToken array;
    if (!require_member(members, is_record ? "fields" : "symbols", VALUE_ARRAY, &array, fault))
        return false;
    g_auto(JsonMembers) elements = { 0 };
    g_auto(JsonMembers) field = { 0 };
    json_list_members(&array, &elements);
    allocate_parts(schema, type, elements.count);
    for (size_t i = 0; i < elements.count; i++) {
        JsonToken name = elements.items[i].value;
        if (is_record) {
            json_list_members(&elements.items[i].value, &field);
            name = json_member(&field, "name");
            JsonToken part = json_member(&field, "type");
            type->parts[i] = parse_type(schema, &part, space, fault);
            if (!type->parts[i])
                return false;
        }
        if (name.kind != VALUE_STRING)
            return fault_set(fault, FAULT_BAD_INPUT, "a field or symbol has no name");
        type->names[i] = json_raw_text(&name);
    }
    return true;
}

static bool parse_named(AvroSchema *schema, AvroType *type, const JsonMembers *members,
                        const char *outer_space, Fault **fault)
{
    JsonToken name;
    if (!require_member(members, "name", VALUE_STRING, &name, fault))
        return false;
    JsonToken given = json_member(members, "namespace");
    g_autofree char *own_space = given.kind == VALUE_STRING ? full_name(&given, "") : NULL;
    char *full = full_name(&name, own_space ? own_space : outer_space);
    const char *dot = strrchr(full, '.');
    g_autofree char *space = g_strndup(full, dot ? (gsize)(dot - full) : 0);
    g_hash_table_insert(schema->named, full, type);
    if (type->kind != AVRO_FIXED)
        return parse_names(schema, type, members, space, fault);

    int64_t size;
    if (!json_integer(json_member(members, "size"), &size) || size < 0)
        return fault_set(fault, FAULT_BAD_INPUT, "a fixed type has no size");
    type->count = (size_t)size;
    return true;
}

static bool is_scale_and_value(const AvroType *type)
{
    return type->kind == AVRO_RECORD && type->count == 2 && type->parts[0]->kind == AVRO_INT &&
           type->parts[1]->kind == AVRO_BYTES;
}

static bool logical_fits(const LogicalType *logical, const AvroType *type)
{
    if (logical_is_temporal(logical))
        return type->kind == AVRO_INT || type->kind == AVRO_LONG;
    if (logical->kind == LOGICAL_VARIABLE_DECIMAL)
        return is_scale_and_value(type);
    if (logical->kind == LOGICAL_ISO_LOCAL)
        return type->kind == AVRO_STRING;
    return type->kind == AVRO_BYTES || type->kind == AVRO_FIXED;
}

/* As Avro's specification asks, one that is unknown or does not fit is ignored. */
static void parse_logical(AvroType *type, const JsonMembers *members)
{
    const LogicalType *logical = logical_find(json_member(members, "logicalType").text);
    if (!logical)
        logical = logical_find(json_member(members, "connect.name").text);
    if (!logical || !logical_fits(logical, type))
        return;
    type->logical = logical;
    if (!json_integer(json_member(members, "scale"), &type->parameter))
        type->parameter = logical_parameter(json_member(members, "connect.parameters"));
}

static const AvroType *parse_object(AvroSchema *schema, const JsonMembers *members,
                                    const char *space, Fault **fault)
{
    JsonToken name = json_member(members, "type");
    AvroKind kind = kind_named(&name);
    if (kind == AVRO_UNION)
        return parse_type(schema, &name, space, fault);

    AvroType *type = new_type(schema, kind);
    if (kind == AVRO_ARRAY || kind == AVRO_MAP) {
        JsonToken part = json_member(members, kind == AVRO_ARRAY ? "items" : "values");
        allocate_parts(schema, type, 1);
        type->parts[0] = parse_type(schema, &part, space, fault);
        return type->parts[0] ? type : NULL;
    }
    if (kind >= AVRO_RECORD && !parse_named(schema, type, members, space, fault))
        return NULL;
    parse_logical(type, members);
    return type;
}

static const AvroType *parse_type(AvroSchema *schema, const JsonToken *json, const char *space,
                                  Fault **fault)
{
    if (json->kind == VALUE_STRING)
        return find_type(schema, json, space, fault);
    g_auto(JsonMembers) members = { 0 };
    json_list_members(json, &members);
    if (json->kind == VALUE_OBJECT)
        return parse_object(schema, &members, space, fault);
    if (json->kind != VALUE_ARRAY) {
        fault_set(fault, FAULT_BAD_INPUT, "a type is missing");
        return NULL;
    }
    AvroType *type = new_type(schema, AVRO_UNION);
    allocate_parts(schema, type, members.count);
    for (size_t i = 0; i < members.count; i++) {
        type->parts[i] = parse_type(schema, &members.items[i].value, space, fault);
        if (!type->parts[i])
            return NULL;
    }
    return type;
}

static bool parse_root(AvroSchema *schema, Span json, Fault **fault)
{
    JsonToken root;
    if (json.size > MAX_SCHEMA_SIZE)
        return fault_set(fault, FAULT_BAD_INPUT, "it is over %d bytes", MAX_SCHEMA_SIZE);
    if (!check_utf8(json, 0, fault) ||
        !json_parse(arena_copy(schema->arena, json), MAX_SCHEMA_DEPTH, &root, fault))
        return false;
    schema->root = parse_type(schema, &root, "", fault);
    return schema->root;
}

AvroSchema *avro_schema_parse(Span json, Fault **fault)
{
    AvroSchema *schema = g_new0(AvroSchema, 1);
    schema->arena = arena_new();
    schema->named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (parse_root(schema, json, fault))
        return schema;
    avro_schema_free(schema);
    fault_prefix(fault, "bad Avro schema: ");
    return NULL;
}

void avro_schema_free(AvroSchema *schema)
{
    if (!schema)
        return;
    arena_free(schema->arena);
    g_hash_table_unref(schema->named);
    g_free(schema);
}

const AvroType *avro_schema_root(const AvroSchema *schema)
{
    return schema->root;
}
