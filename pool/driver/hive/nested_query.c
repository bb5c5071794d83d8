#include "pool/driver/hive/nested_query.h"

#include "pool/driver/hive/nested_check.h"
#include "pool/driver/hive/nested_type.h"
#include "pool/driver/hive/statement.h"
#include "pool/driver/hive/types.h"
#include "src/core/json_scan.h"

/* Stands between the server and the caller's sink. */
typedef struct {
    RowSink sink;
    RowSink *next;
    Hive *hive;
    const char *query; /* NULL if the statement is no query */
    GArray *as_json;   /* the positions of the text columns that Spark was asked to put JSON in */
} NestedSink;

/* to_json prints a key as Spark holds it, so a date would be a number, and bytes their address. */
static bool append_with_text_keys(GString *sql, const char *name, const char *type_name,
                                  guint position, Fault **fault)
{
    if (!g_regex_match_simple("map<(?!(string|varchar|char|\\w*int|boolean)\\b)", type_name,
                              G_REGEX_RAW, 0)) {
        g_string_append_printf(sql, "c%u", position);
        return true;
    }
    g_autoptr(NestedType) type = nested_type_parse(type_name, true);
    if (!type)
        return hive_refuse_nested(name, "Spark cannot print the keys of such a map", fault);
    g_string_append_printf(sql, "CAST(c%u AS ", position);
    nested_type_append(sql, type, STRINGS_KEYS);
    g_string_append_c(sql, ')');
    return true;
}

/* `described` is a row of DESCRIBE QUERY. */
static bool append_column(NestedSink *nested, GString *sql, char **described, guint position,
                          Fault **fault)
{
    const char *name = described[0] ? described[0] : "";
    const char *type_name = described[1] ? described[1] : "";
    Type type = hive_type_named(type_name, true);
    bool is_nested = type.kind == TYPE_JSON;

    type_clear(&type);
    if (is_nested) {
        g_array_append_val(nested->as_json, position);
        if (!append_with_text_keys(g_string_append(sql, "to_json("), name, type_name, position,
                                   fault))
            return false;
        g_string_append(sql, ", map('ignoreNullFields', 'false', "
                             "'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS', "
                             "'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS'))");
    } else {
        g_string_append_printf(sql, "c%u", position);
    }
    sql_append_name(g_string_append(sql, " AS "), &spark_dialect, name);
    return true;
}

/* Spark prints nested values without escapes, so it is asked for them as JSON text instead. */
static char *ask_for_json(NestedSink *nested, Fault **fault)
{
    g_autofree char *describe = g_strconcat("DESCRIBE QUERY ", nested->query, NULL);
    g_autoptr(Rows) columns = hive_query(nested->hive, describe, fault);
    if (!columns)
        return NULL;

    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GString) aliases = g_string_new(NULL);
    for (guint i = 0; i < columns->len; i++) {
        g_string_append_printf(aliases, "%sc%u", i ? ", " : "", i);
        if (!append_column(nested, g_string_append(list, i ? ", " : ""), rows_at(columns, i), i,
                           fault))
            return NULL;
    }
    if (nested->as_json->len == 0)
        return g_strdup(nested->query);
    return g_strdup_printf("SELECT %s FROM (%s\n) q(%s)", list->str, nested->query, aliases->str);
}

static bool check_columns(const NestedSink *nested, const Column *columns, guint count,
                          Fault **fault)
{
    for (guint i = 0; i < count; i++) {
        if (!hive_is_nested(&columns[i].type))
            continue;
        if (nested->query && !nested->hive->is_spark)
            return hive_check_nested_result(nested->hive, nested->query, columns, count, fault);
        return hive_refuse_nested(columns[i].name, "the statement is no SELECT", fault);
    }
    return true;
}

static bool pass_columns(RowSink *sink, const Column *columns, guint count, Fault **fault)
{
    const NestedSink *nested = (NestedSink *)sink;
    g_autofree Column *passed = g_memdup2(columns, count * sizeof *columns);

    if (!check_columns(nested, columns, count, fault))
        return false;
    for (guint i = 0; i < nested->as_json->len; i++) {
        guint position = g_array_index(nested->as_json, guint, i);
        if (position >= count)
            return hive_wire_fail_protocol(&nested->hive->wire, fault);
        passed[position].type = (Type){ TYPE_JSON, "json" };
    }
    return !nested->next->columns || nested->next->columns(nested->next, passed, count, fault);
}

static bool pass_row(RowSink *sink, const Cell *cells, guint count, Fault **fault)
{
    const NestedSink *nested = (NestedSink *)sink;
    if (nested->as_json->len == 0)
        return nested->next->row(nested->next, cells, count, fault);

    g_autofree Cell *passed = g_memdup2(cells, count * sizeof *cells);
    for (guint i = 0; i < nested->as_json->len; i++) {
        Cell *cell = &passed[g_array_index(nested->as_json, guint, i)];
        cell->kind = TYPE_JSON;
        if (cell->data && !json_is_valid(cell_span(*cell)))
            return fault_set(fault, FAULT_SQL_ERROR,
                             "Spark's JSON for a nested value is not valid");
    }
    return nested->next->row(nested->next, passed, count, fault);
}

bool hive_execute_exactly(Hive *hive, const char *sql, bool is_query, RowSink *sink, int64_t *count,
                          Fault **fault)
{
    g_autoptr(GArray) as_json = g_array_new(false, false, sizeof(guint));
    NestedSink nested = { { pass_columns, pass_row }, sink, hive, is_query ? sql : NULL, as_json };

    if (!hive->is_spark || !is_query)
        return hive_execute(hive, sql, &nested.sink, count, fault);
    g_autofree char *wrapped = ask_for_json(&nested, fault);
    return wrapped && hive_execute(hive, wrapped, &nested.sink, count, fault);
}
