#include "src/pipeline/copy/plan.h"

#include <inttypes.h>

#include "src/pipeline/copy/columns.h"
#include "src/pipeline/copy/dependencies.h"
#include "src/value/portable.h"

static void item_free(void *data)
{
    TableCopy *item = data;
    g_free(item->name);
    g_free(item->select);
    g_free(item->casts);
    g_free(item->source_from);
    g_free(item->target_from);
    g_clear_pointer(&item->source, reply_free);
    g_clear_pointer(&item->target, reply_free);
    g_free(item);
}

static TableCopy *add_item(GPtrArray *items, const char *name, Reply *source,
                           const CopyRules *rules)
{
    TableCopy *item = g_new(TableCopy, 1);
    *item = (TableCopy){ g_strdup(name), .source = source, .source_rows = SIZE_UNKNOWN,
                         .may_round = rules->may_round };
    g_ptr_array_add(items, item);
    return item;
}

bool item_blame(const TableCopy *item, Fault **fault)
{
    g_autoptr(GString) place = g_string_new(excerpt(span_of(item->name)).text);

    if ((*fault)->record)
        g_string_append_printf(place, ", row %" PRId64, (*fault)->record);
    if ((*fault)->column)
        g_string_append_printf(place, ", column %s", excerpt(span_of((*fault)->column)).text);
    return fault_prefix(fault, "table %s: ", place->str);
}

bool lists(const Reply *description, const char *list, const char *name)
{
    for (size_t i = 0; i < list_length(description, list); i++) {
        if (g_ascii_strcasecmp(list_element(description, list, i)->text, name) == 0)
            return true;
    }
    return false;
}

static bool describe_target(TableCopy *item, Endpoint *to, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;

    endpoint_keep_alive(to->other);
    item->target = endpoint_describe(to, item->name, &failure);
    return item->target || failure->code == FAULT_UNKNOWN_TABLE ||
           fault_pass(fault, g_steal_pointer(&failure));
}

static bool check_target(TableCopy *item, Endpoint *to, ExistingRows existing, Fault **fault)
{
    if (!endpoint_count(to, item_target_from(item), &item->rows_before, fault))
        return false;
    if (item->rows_before == 0)
        return match_columns(item, fault);

    if (existing == EXISTING_FAIL) {
        fault_set(fault, FAULT_BAD_REQUEST, "the target already has %" PRId64 " row%s",
                  item->rows_before, plural(item->rows_before));
        return fault_hint(fault, "--existing takes skip, replace, upsert or append");
    }
    if (existing == EXISTING_REPLACE &&
        json_find_boolean(reply_json(item->target), "nontransactional")) {
        fault_set(fault, FAULT_NONTRANSACTIONAL,
                  "the target cannot roll back, so a failed copy would lose its rows");
        return fault_hint(fault, "empty it first, or give it an engine that has transactions");
    }
    if (existing == EXISTING_UPSERT && item->target_from) {
        fault_set(fault, FAULT_BAD_REQUEST,
                  "an upsert into it would also change the tables that inherit from it");
        return fault_hint(fault, "use --existing replace");
    }
    return existing == EXISTING_SKIP || match_columns(item, fault);
}

static bool look_at_targets(const GPtrArray *items, Endpoint *to, ExistingRows existing,
                            Fault **fault)
{
    for (guint i = 0; i < items->len; i++) {
        if (!describe_target(items->pdata[i], to, fault))
            return item_blame(items->pdata[i], fault);
    }
    separate_targets(items);
    for (guint i = 0; i < items->len; i++) {
        TableCopy *item = items->pdata[i];
        if (item->target && !check_target(item, to, existing, fault))
            return item_blame(item, fault);
    }
    return existing != EXISTING_REPLACE || check_outside_children(items, to, fault);
}

static char *select_all(const TableCopy *item)
{
    GString *sql = g_string_new("SELECT ");

    for (size_t i = 0; i < list_length(item->source, "columns"); i++)
        g_string_append_printf(
            sql, "%s%s", i ? ", " : "",
            json_find_text(list_element(item->source, "columns", i), "sql_name"));
    g_string_append_printf(sql, " FROM %s", item->source_from);

    /* Where rows point at others of their table, older ones most likely have to come first. */
    const char *joint = " ORDER BY ";
    for (size_t i = 0; i < list_length(item->source, "columns"); i++) {
        const char *name = json_find_text(list_element(item->source, "columns", i), "name");
        if (lists(item->target, "parents", item->name) &&
            lists(item->source, "primary_key", name)) {
            g_string_append_printf(sql, "%s%zu", joint, i + 1);
            joint = ", ";
        }
    }
    return g_string_free(sql, false);
}

static bool describe_sources(GPtrArray *items, Endpoint *from, const char *const *tables,
                             const CopyRules *rules, Fault **fault)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Reply) all = NULL;

    if (!*tables && !(all = endpoint_describe(from, NULL, fault)))
        return false;
    size_t count = all ? list_length(all, "tables") : g_strv_length((GStrv)tables);
    for (size_t i = 0; i < count; i++) {
        const char *asked = all ? list_element(all, "tables", i)->text : tables[i];
        g_autoptr(Reply) source = endpoint_describe(from, asked, fault);
        if (!source)
            return false;

        const JsonNode *json = reply_json(source);
        const char *name = json_find_text(json, "name");
        bool is_left_out =
            all && (json_find_boolean(json, "is_view") || json_find_boolean(json, "is_ledger"));
        if (!is_left_out && !g_hash_table_contains(taken, name))
            g_hash_table_add(taken, add_item(items, name, g_steal_pointer(&source), rules)->name);
    }
    return items->len > 0 || fault_set(fault, FAULT_UNKNOWN_TABLE, "the source has no tables");
}

static bool count_source(TableCopy *item, Endpoint *from, Fault **fault)
{
    if (json_find_boolean(reply_json(item->source), "hides_rows")) {
        fault_set(fault, FAULT_BAD_REQUEST,
                  "row security may hide some of its rows from this login");
        return fault_hint(fault, "use a login that bypasses row security, or take the rows that "
                                 "this one sees with --query");
    }
    /* The star fails for a login that may read, and so is told of, only some of the columns. */
    g_autofree char *rows = g_strconcat("(SELECT * FROM ", item->source_from, ") whole", NULL);
    return endpoint_count(from, rows, &item->source_rows, fault);
}

GPtrArray *plan_tables(Endpoint *from, const char *const *tables, const CopyRules *rules,
                       Fault **fault)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(item_free);

    if (!describe_sources(items, from, tables, rules, fault) || !separate_sources(items, fault))
        return NULL;
    if (!look_at_targets(items, from->other, rules->existing, fault))
        return NULL;
    for (guint i = 0; i < items->len; i++) {
        TableCopy *item = items->pdata[i];
        item->select = select_all(item);
        if (!count_source(item, from, fault)) {
            item_blame(item, fault);
            return NULL;
        }
    }
    put_parents_first(items);
    return g_steal_pointer(&items);
}

GPtrArray *plan_query(Endpoint *from, const char *sql, const char *table, const CopyRules *rules,
                      Fault **fault)
{
    Span statement = span_of(sql);
    g_autoptr(SessionRequest) request = endpoint_request(from, OPERATION_QUERY, &statement);
    option_values_set(request->options, "describe", "true");
    Reply *source = endpoint_send(from, request, fault);
    if (!source)
        return NULL;

    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(item_free);
    TableCopy *item = add_item(items, table, source, rules);
    item->select = g_strdup(sql);
    if (!look_at_targets(items, from->other, rules->existing, fault))
        return NULL;
    return g_steal_pointer(&items);
}

bool item_create_target(TableCopy *item, Endpoint *to, Fault **fault)
{
    if (item->target)
        return true;

    g_autoptr(GString) columns = g_string_new(NULL);
    for (size_t i = 0; i < list_length(item->source, "columns"); i++) {
        const JsonNode *column = list_element(item->source, "columns", i);
        column_types_append(columns, json_find_text(column, "name"),
                            json_find_text(column, "portable_type"),
                            json_find_boolean(column, "not_null"));
    }
    g_autoptr(GString) keys = g_string_new(NULL);
    for (size_t i = 0; i < list_length(item->source, "primary_key"); i++)
        g_string_append_printf(keys, "%s%s", i ? "," : "",
                               list_element(item->source, "primary_key", i)->text);

    Span body = { columns->str, columns->len };
    g_autoptr(SessionRequest) request = endpoint_request(to, OPERATION_CREATE_TABLE, &body);
    endpoint_aim_write(to, request, item->name);
    option_values_set(request->options, "keys", keys->len ? keys->str : NULL);
    g_autoptr(Reply) reply = endpoint_send(to, request, fault);
    if (!reply || !(item->target = endpoint_describe(to, item->name, fault)) ||
        !match_columns(item, fault))
        return false;
    warn_of_plainer_types(item);
    return true;
}
