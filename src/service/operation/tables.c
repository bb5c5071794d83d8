#include "src/core/json.h"
#include "src/service/dispatch.h"
#include "src/service/operation/operations.h"
#include "src/service/operation/read.h"
#include "src/service/operation/table_json.h"

static TableName named_table(const Request *request)
{
    return (TableName){ request->write.options.catalog, request->write.options.schema,
                        request->subject };
}

static bool read_list(Connection *connection, SchemaCache *cache, Request *request, Fault **fault)
{
    TableName place = named_table(request);
    if (!schema_cache_check_access(cache, &place, fault))
        return false;
    g_autoptr(GPtrArray) names = connection->driver->list_tables(connection, &place, fault);
    if (names)
        table_json_add_names(request_members(request), "tables", names);
    return names != NULL;
}

static bool read_table(Connection *connection, SchemaCache *cache, Request *request, Fault **fault)
{
    TableName name = named_table(request);
    if (!schema_cache_check_access(cache, &name, fault))
        return false;
    /* Not through the cache, which must not learn what an old snapshot sees. */
    g_autoptr(Table) table = connection->driver->describe(connection, &name, fault);
    g_auto(TableExtent) extent = { 0 };
    if (!table || !table_read_extent(connection, table, &extent, fault))
        return false;
    table_json_add_table(request_members(request), connection->dialect, table);
    table_json_add_extent(request_members(request), &extent);
    if (schema_cache_is_ledger(cache, table->name))
        json_add_boolean(request_members(request), "is_ledger", true);
    return true;
}

static CheckoutNext work(Connection *connection, SchemaCache *cache, Request *request)
{
    return read_in_transaction(connection, cache, request,
                               request->subject ? read_table : read_list, EFFECTS_UNDONE);
}

void run_tables(Request *request)
{
    borrow_and_run(request, work);
}
