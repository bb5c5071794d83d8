/* Works out what a copy is to do with each table, before anything is changed. */
#include <inttypes.h>

#include "src/pipeline/copy/internal.h"

static bool find_target(TableCopy *table, Endpoint *to, Fault **fault)
{
    table->target = session_describe(endpoint_use(to), to->schema, table->name, fault);
    if (!table->target && (*fault)->code == FAULT_UNKNOWN_TABLE)
        fault_clear(fault);
    return !*fault;
}

/* A mirror adds the columns that are missing, and matches them afterwards. */
static bool match_columns(const DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    bool may_add =
        copy->settings->existing == EXISTING_MIRROR && copy->from.engine && copy->to.engine;

    return (may_add && table_copy_lacks_columns(table)) ||
           columns_match(table, copy->settings->may_round, fault);
}

static bool check_target(DatabaseCopy *copy, TableCopy *table, Fault **fault)
{
    ExistingRows existing = copy->settings->existing;

    if (!ranges_find_leftovers(copy, table, fault))
        return false;
    if (!table->has_leftovers &&
        !endpoint_count(&copy->to, table_copy_target_from(table), &table->rows_before, fault))
        return false;
    if (table->rows_before == 0)
        return match_columns(copy, table, fault);

    if (existing == EXISTING_FAIL) {
        fault_set(fault, FAULT_BAD_REQUEST, "the target already has %" PRId64 " row%s",
                  table->rows_before, plural(table->rows_before));
        return fault_hint(fault, "--existing takes skip, replace, mirror, upsert or append");
    }
    if (existing_rows_are_deleted(existing) &&
        (table->target->nontransactional || copy->to.hive != HIVE_NONE)) {
        fault_set(fault, FAULT_NONTRANSACTIONAL,
                  "the target cannot roll back, so a failed copy would lose its rows");
        return fault_hint(fault, "empty it first, or give it an engine that has transactions");
    }
    if ((existing == EXISTING_UPSERT || existing == EXISTING_MIRROR) && table->target_only) {
        fault_set(fault, FAULT_BAD_REQUEST,
                  "an upsert into it would also change the tables that inherit from it");
        return fault_hint(fault, "use --existing replace");
    }
    if (existing == EXISTING_REPLACE)
        table->deletion = DELETION_FIRST;
    return existing == EXISTING_SKIP || match_columns(copy, table, fault);
}

static bool check_targets(DatabaseCopy *copy, Fault **fault)
{
    const GPtrArray *tables = copy->tables;

    for (guint i = 0; i < tables->len; i++) {
        if (!find_target(tables->pdata[i], &copy->to, fault))
            return table_copy_blame(tables->pdata[i], fault);
    }
    dependencies_separate_targets(tables);
    for (guint i = 0; i < tables->len; i++) {
        TableCopy *table = tables->pdata[i];
        if (table->target && !check_target(copy, table, fault))
            return table_copy_blame(table, fault);
    }
    return dependencies_check_outside_children(tables, &copy->to, fault);
}

static char *select_all(const TableCopy *table)
{
    const TableDescription *source = table->source;
    GString *sql = g_string_new("SELECT ");

    for (size_t i = 0; i < source->column_count; i++) {
        g_string_append(sql, i ? ", " : "");
        table_copy_select_column(table, &source->columns[i], sql);
    }
    g_string_append_printf(sql, " FROM %s", table->source_from);

    /* Where rows point at others of their table, older ones most likely have to come first. */
    bool references_itself = table->target && names_contain(table->target->parents, table->name);
    const char *separator = " ORDER BY ";
    for (size_t i = 0; references_itself && i < source->column_count; i++) {
        if (names_contain(source->primary_key, source->columns[i].name)) {
            g_string_append_printf(sql, "%s%zu", separator, i + 1);
            separator = ", ";
        }
    }
    return g_string_free(sql, false);
}

static bool is_told_how_to_read(const CopySettings *settings)
{
    return settings->may_round || option_values_get(settings->write_options, "epoch_unit") ||
           option_values_get(settings->write_options, "date_format") ||
           option_values_get(settings->write_options, "decimal");
}

/* SQLite's programs compare times and booleans in the spelling that they stored. */
void copy_plan_verbatim(const DatabaseCopy *copy, TableCopy *table)
{
    const SqlEngine *engine = copy->from.engine;

    if (!engine || engine != copy->to.engine || !engine->dialect->stores_any_value ||
        is_told_how_to_read(copy->settings))
        return;
    for (size_t i = 0; i < table->source->column_count; i++) {
        const ColumnDescription *target = table_copy_target_column(table, i);
        if (!target ||
            g_ascii_strcasecmp(target->type.name, table->source->columns[i].type.name) != 0)
            return;
    }
    table->is_verbatim = true;
    g_clear_pointer(&table->casts, g_free);
    g_free(table->select);
    table->select = select_all(table);
}

static bool describe_sources(DatabaseCopy *copy, Fault **fault)
{
    Endpoint *from = &copy->from;
    bool takes_all = !copy->settings->tables[0];
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(GStrv) names = takes_all ? session_list_tables(endpoint_use(from), from->schema, fault)
                                    : g_strdupv((GStrv)copy->settings->tables);

    if (!names)
        return false;
    for (char **name = names; *name; name++) {
        TableDescription *source = session_describe(endpoint_use(from), from->schema, *name, fault);
        if (!source)
            return false;

        bool is_left_out = takes_all && (source->is_view || source->is_ledger);
        if (is_left_out || g_hash_table_contains(seen, source->name)) {
            table_description_free(source);
            continue;
        }
        g_hash_table_add(seen, (char *)source->name);
        g_ptr_array_add(copy->tables, table_copy_new(source->name, source));
    }
    return copy->tables->len > 0 ||
           fault_set(fault, FAULT_UNKNOWN_TABLE, "the source has no tables");
}

static bool count_source(TableCopy *table, Endpoint *from, Fault **fault)
{
    if (table->source->hides_rows) {
        fault_set(fault, FAULT_BAD_REQUEST,
                  "row security may hide some of its rows from this login");
        return fault_hint(fault, "use a login that bypasses row security, or take the rows that "
                                 "this one sees with --query");
    }
    /* A login that may read only some columns is not told of the rest. The star makes it fail. */
    g_autofree char *rows = g_strconcat("(SELECT * FROM ", table->source_from, ") whole", NULL);
    return endpoint_count(from, rows, &table->source_rows, fault);
}

static bool plan_tables(DatabaseCopy *copy, Fault **fault)
{
    if (!describe_sources(copy, fault))
        return false;
    if (!dependencies_separate_sources(copy->tables, fault))
        return false;
    if (!check_targets(copy, fault))
        return false;
    for (guint i = 0; i < copy->tables->len; i++) {
        TableCopy *table = copy->tables->pdata[i];
        table->select = select_all(table);
        if (!hive_table_check_source(copy, table, fault) ||
            !count_source(table, &copy->from, fault))
            return table_copy_blame(table, fault);
    }
    dependencies_sort(copy->tables);
    return true;
}

static bool plan_query(DatabaseCopy *copy, Fault **fault)
{
    const char *sql = copy->settings->query;
    TableDescription *source = session_describe_query(endpoint_use(&copy->from), sql, fault);
    if (!source)
        return false;

    TableCopy *table = table_copy_new(copy->settings->tables[0], source);
    table->select = g_strdup(sql);
    g_ptr_array_add(copy->tables, table);
    return check_targets(copy, fault);
}

/* Also learns the engine. A copy reads, counts and empties whole tables. */
static bool check_has_own_tables(Endpoint *endpoint, const char *role, Fault **fault)
{
    g_autoptr(SessionRequest) request = endpoint_request(endpoint, OPERATION_TABLES, NULL);
    g_autoptr(Reply) reply = session_call(request, fault);

    if (!reply)
        return false;

    const JsonNode *listing = reply_json(reply);
    endpoint->engine =
        engine_find(json_find_text(listing, "driver"), json_find_text(listing, "engine"));
    endpoint->hive =
        hive_server_find(json_find_text(listing, "driver"), json_find_text(listing, "engine"));
    endpoint->is_in_utc = g_strcmp0(json_find_text(listing, "database_time_zone"), "UTC") == 0;
    if (!json_find(listing, "tenant_column"))
        return true;
    fault_set(fault, FAULT_FORBIDDEN,
              "the %s has a tenant_column, so its tables also hold other tenants' rows", role);
    return fault_hint(fault, "query the tenant's rows through a pool without it, and put them");
}

bool copy_plan(DatabaseCopy *copy, Fault **fault)
{
    if (!copy->settings->query && !check_has_own_tables(&copy->from, "source", fault))
        return false;
    if (!check_has_own_tables(&copy->to, "target", fault))
        return false;
    return copy->settings->query ? plan_query(copy, fault) : plan_tables(copy, fault);
}
