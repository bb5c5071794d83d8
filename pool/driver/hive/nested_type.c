#include "pool/driver/hive/nested_type.h"

#include "pool/driver/hive/types.h"

static const char *const openings[] = { NULL, "array<", "map<", "struct<" };

void nested_type_free(NestedType *type)
{
    if (!type)
        return;
    g_free(type->field_name);
    type_clear(&type->scalar);
    g_ptr_array_unref(type->parts);
    g_free(type);
}

static NestedType *parse_type(const char **at, bool is_spark, int separator);

static bool parse_parts(NestedType *type, const char **at, bool is_spark, int separator)
{
    do {
        const char *name = *at;
        size_t size = type->kind == NESTED_STRUCT ? strcspn(name, ":`'\\") : 0;
        if (type->kind == NESTED_STRUCT && name[size] != ':')
            return false;
        *at += type->kind == NESTED_STRUCT ? size + 1 : 0;
        NestedType *part = parse_type(at, is_spark, separator + 1);
        if (!part)
            return false;
        part->field_name = g_strndup(name, size);
        g_ptr_array_add(type->parts, part);
    } while (**at == ',' && ++*at);

    const NestedType *key = type->parts->pdata[0];
    if (type->kind == NESTED_ARRAY && type->parts->len != 1)
        return false;
    if (type->kind == NESTED_MAP &&
        (type->parts->len != 2 || key->kind != NESTED_SCALAR || key->scalar.kind == TYPE_BINARY))
        return false;
    return **at == '>' && ++*at;
}

static NestedType *parse_type(const char **at, bool is_spark, int separator)
{
    g_autoptr(NestedType) type = g_new0(NestedType, 1);

    type->parts = g_ptr_array_new_with_free_func((GDestroyNotify)nested_type_free);
    for (NestedKind kind = NESTED_ARRAY; kind <= NESTED_STRUCT; kind++) {
        if (!g_str_has_prefix(*at, openings[kind]))
            continue;
        type->kind = kind;
        *at += strlen(openings[kind]);
        separator += kind == NESTED_MAP;
        bool parsed = separator <= LAST_SEPARATOR && parse_parts(type, at, is_spark, separator);
        return parsed ? g_steal_pointer(&type) : NULL;
    }
    size_t size = strspn(*at, G_CSET_a_2_z "_");
    size += strspn(*at + size, (*at)[size] == '(' ? "(," G_CSET_DIGITS : "");
    size += (*at)[size] == ')';
    g_autofree char *name = g_strndup(*at, size);
    *at += size;
    type->scalar = hive_type_named(name, is_spark);
    return type->scalar.kind == TYPE_OTHER || type->scalar.kind == TYPE_JSON
               ? NULL
               : g_steal_pointer(&type);
}

NestedType *nested_type_parse(const char *name, bool is_spark)
{
    g_autoptr(NestedType) type = parse_type(&name, is_spark, FIRST_SEPARATOR);

    return *name ? NULL : g_steal_pointer(&type);
}

void nested_type_append(GString *sql, const NestedType *type, NestedStrings strings)
{
    if (type->kind == NESTED_SCALAR) {
        bool is_text = strings == STRINGS_SCALARS && type->scalar.kind != TYPE_BINARY;
        g_string_append(sql, is_text ? "string" : type->scalar.name);
        return;
    }
    for (guint i = 0; i < type->parts->len; i++) {
        const NestedType *part = type->parts->pdata[i];
        g_string_append(sql, i ? "," : openings[type->kind]);
        if (type->kind == NESTED_STRUCT)
            g_string_append_printf(sql, "`%s`:", part->field_name);
        if (strings == STRINGS_KEYS && type->kind == NESTED_MAP && i == 0)
            g_string_append(sql, "string");
        else
            nested_type_append(sql, part, strings);
    }
    g_string_append_c(sql, '>');
}
