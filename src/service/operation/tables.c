/* Lists the tables of a database, or describes one. */
#include "pool/driver/scope.h"
#include "src/core/json.h"
#include "src/service/operation/handlers.h"
#include "src/service/operation/read.h"
#include "src/service/operation/table_json.h"
#include "src/write/plan/tenant_column.h"

static TableName named_table(Request *request)
{
    const WriteOptions *options = &request_write(request)->options;
    return (TableName){ options->catalog, options->schema,
                        request_admission(request)->spec.subject };
}

static bool read_list(Connection *connection, SchemaCache *cache, void *request, Fault **fault)
{
    TableName place = named_table(request);
    if (!schema_cache_check_access(cache, &place, fault))
        return false;
    g_autoptr(GPtrArray) names = connection->driver->list_tables(connection, &place, fault);
    if (!names ||
        (names->len == 0 && !connection->dirty && !connection_verify_scope(connection, fault)))
        return false;
    json_add_texts(request_members(request), "tables", names);
    json_add_text(request_members(request), "engine", connection->dialect->name);
    json_add_text(request_members(request), "driver", connection->driver->name);
    json_add_text(request_members(request), "database_time_zone",
                  schema_cache_settings(cache)->database_time_zone);

    const char *setting = schema_cache_settings(cache)->tenant_column;
    g_autofree char *column = setting ? tenant_column_name(setting) : NULL;
    json_add_text(request_members(request), "tenant_column", column);
    return true;
}

static bool add_definition(Connection *connection, const Table *table, GString *json, Fault **fault)
{
    if (!connection->driver->define_table || table->is_view)
        return true;
    g_autofree char *definition = connection->driver->define_table(connection, table, fault);
    json_add_text(json, "definition", definition);
    json_add_boolean(json, "only_inserts", table->only_inserts);
    return definition != NULL;
}

static bool read_table(Connection *connection, SchemaCache *cache, void *request, Fault **fault)
{
    TableName name = named_table(request);
    if (!schema_cache_check_access(cache, &name, fault))
        return false;
    /* Not through the cache, which must not learn what an old snapshot sees. */
    g_autoptr(Table) table = connection_describe(connection, &name, fault);
    g_auto(TableExtent) extent = { 0 };
    if (!table || !table_read_extent(connection, table, &extent, fault))
        return false;
    table_json_add_table(request_members(request), connection->dialect, table);
    table_json_add_extent(request_members(request), &extent);
    if (schema_cache_is_ledger(cache, table->name))
        json_add_boolean(request_members(request), "is_ledger", true);
    return add_definition(connection, table, request_members(request), fault);
}

CheckoutNext work_tables(Connection *connection, SchemaCache *cache, Request *request,
                         Fault **fault)
{
    ReadTask task = { request_admission(request)->spec.subject ? read_table : read_list, request };
    return read_in_transaction(connection, cache, request, task, fault);
}
