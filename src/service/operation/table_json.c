#include "src/service/operation/table_json.h"

#include <inttypes.h>

#include "src/core/json.h"
#include "src/value/portable.h"

static const char *const kind_names[] = {
    [TYPE_OTHER] = "other",         [TYPE_ANY] = "any",
    [TYPE_BOOLEAN] = "boolean",     [TYPE_INTEGER] = "integer",
    [TYPE_DECIMAL] = "decimal",     [TYPE_FLOAT] = "float",
    [TYPE_TEXT] = "text",           [TYPE_BINARY] = "binary",
    [TYPE_DATE] = "date",           [TYPE_TIME] = "time",
    [TYPE_TIMESTAMP] = "timestamp", [TYPE_INSTANT] = "instant",
    [TYPE_UUID] = "uuid",           [TYPE_JSON] = "json",
    [TYPE_ENUM] = "enum",           [TYPE_ARRAY] = "array",
};

TypeKind type_kind_named(const char *name)
{
    for (TypeKind kind = 0; kind < G_N_ELEMENTS(kind_names); kind++) {
        if (g_strcmp0(name, kind_names[kind]) == 0)
            return kind;
    }
    return TYPE_OTHER;
}

static void add_limit(GString *json, const char *key, int64_t limit)
{
    if (limit != 0)
        json_add_integer(json, key, limit);
}

static void add_trait(GString *json, const char *key, bool truth)
{
    if (truth)
        json_add_boolean(json, key, true);
}

static void describe_type(GString *json, const Type *type)
{
    TypeKind kind = type->kind;
    json_add_text(json, "type", type->name ? type->name : "");
    json_add_text(json, "kind", kind_names[kind]);
    if (kind == TYPE_INTEGER) {
        json_add_integer(json, "min", type->min);
        json_add_key(json, "max");
        g_string_append_printf(json, "%" PRIu64, type->max);
    }
    add_limit(json, "precision", type->precision);
    if ((kind == TYPE_DECIMAL && type->precision) || kind == TYPE_TIME || kind == TYPE_TIMESTAMP ||
        kind == TYPE_INSTANT)
        json_add_integer(json, "scale", type->scale);
    add_limit(json, "exact_digits", type->exact_digits);
    add_limit(json, "max_chars", type->max_chars);
    add_limit(json, "max_bytes", type->max_bytes);
    add_trait(json, "unsigned", type->is_unsigned);
    add_trait(json, "bit_string", type->subkind == SUBKIND_BITS);
    add_trait(json, "geometry",
              type->subkind == SUBKIND_GEOMETRY || type->subkind == SUBKIND_FIGURE);
    add_trait(json, "refuses_nul", type->refuses_nul);
    add_trait(json, "has_infinities", type->has_infinities);
    if (type->labels) {
        json_open(json, "labels", '[');
        for (char **label = type->labels; *label; label++)
            json_append_element(json, *label);
        g_string_append_c(json, ']');
    }
    if (type->element) {
        json_open(json, "element", '{');
        describe_type(json, type->element);
        g_string_append_c(json, '}');
    }
}

/* For a column of a type that the client library cannot read. */
static void add_cast_to_bytes(GString *json, const char *sql_name)
{
    g_autofree char *sql = g_strdup_printf("CAST(%s AS BINARY) AS %s", sql_name, sql_name);
    json_add_text(json, "sql_select", sql);
}

/* `names` may be NULL, for the columns' own. */
static void describe_columns(GString *json, const Dialect *dialect, const Column *columns,
                             guint count, GStrv names)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_open(json, "columns", '[');
    for (guint i = 0; i < count; i++) {
        json_open(json, NULL, '{');
        json_add_text(json, "name", names ? names[i] : columns[i].name);
        sql_append_name(g_string_truncate(text, 0), dialect, columns[i].name);
        json_add_text(json, "sql_name", text->str);
        if (columns[i].type.subkind == SUBKIND_VECTOR)
            add_cast_to_bytes(json, text->str);
        portable_type_append(g_string_truncate(text, 0), &columns[i].type);
        json_add_text(json, "portable_type", text->str);
        describe_type(json, &columns[i].type);
        json_add_boolean(json, "not_null", columns[i].not_null);
        json_add_boolean(json, "has_default", columns[i].has_default);
        json_add_boolean(json, "identity", columns[i].identity);
        json_add_boolean(json, "generated", columns[i].generated);
        g_string_append_c(json, '}');
    }
    g_string_append_c(json, ']');
}

static void add_key(GString *json, const char *name, const Table *table, const Key *key)
{
    json_open(json, name, '[');
    for (guint i = 0; key && i < key->count; i++)
        json_append_element(json, table_column(table, key->columns[i])->name);
    g_string_append_c(json, ']');
}

void table_json_add_table(GString *json, const Dialect *dialect, const Table *table)
{
    json_add_text(json, "name", table->name);
    json_add_text(json, "schema", table->schema);
    json_add_text(json, "catalog", table->catalog);
    json_add_text(json, "sql_name", table->sql_name);
    json_add_boolean(json, "is_view", table->is_view);
    add_trait(json, "nontransactional", table->nontransactional);
    add_key(json, "primary_key", table, table->primary_key);
    json_open(json, "unique_keys", '[');
    for (guint i = 0; i < table->keys->len; i++) {
        if (table->keys->pdata[i] != table->primary_key)
            add_key(json, NULL, table, table->keys->pdata[i]);
    }
    g_string_append_c(json, ']');
    json_add_texts(json, "parents", table->parents);
    describe_columns(json, dialect, (const Column *)table->columns->data, table->columns->len,
                     NULL);
}

void table_json_add_extent(GString *json, const TableExtent *extent)
{
    add_trait(json, "hides_rows", extent->hides_rows);
    add_trait(json, "is_partitioned", extent->is_partitioned);
    if (extent->descendants->len > 0)
        json_add_texts(json, "descendants", extent->descendants);
}

void table_json_add_result(GString *json, const Dialect *dialect, const Column *columns,
                           guint count)
{
    g_auto(GStrv) names = distinct_column_names(columns, count);
    describe_columns(json, dialect, columns, count, names);
}

GStrv distinct_column_names(const Column *columns, guint count)
{
    /* For each name that the result has, the last number given to a column of that name. */
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < count; i++)
        g_hash_table_insert(numbers, columns[i].name, NULL);

    GStrv names = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++) {
        char *name = columns[i].name;
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
        do {
            g_free(names[i]);
            names[i] = ++number == 1 ? g_strdup(name) : g_strdup_printf("%s_%u", name, number);
        } while (number > 1 && g_hash_table_contains(numbers, names[i]));
        g_hash_table_insert(numbers, name, GUINT_TO_POINTER(number));
    }
    return names;
}
