#include "src/core/json.h"
#include "src/service/dispatch.h"
#include "src/service/operation/operations.h"
#include "src/service/operation/read.h"
#include "src/service/operation/table_json.h"

static TableName named_table(const Ticket *ticket)
{
    return (TableName){ ticket->write.options.catalog, ticket->write.options.schema,
                        ticket->subject };
}

static bool read_list(Connection *connection, SchemaCache *cache, Ticket *ticket, Fault **fault)
{
    TableName place = named_table(ticket);
    if (!schema_cache_check_access(cache, &place, fault))
        return false;
    g_autoptr(GPtrArray) names = connection->driver->list_tables(connection, &place, fault);
    if (names)
        describe_names(ticket_members(ticket), "tables", names);
    return names != NULL;
}

static bool read_table(Connection *connection, SchemaCache *cache, Ticket *ticket, Fault **fault)
{
    TableName name = named_table(ticket);
    if (!schema_cache_check_access(cache, &name, fault))
        return false;
    /* Not through the cache, which must not learn what an old snapshot sees. */
    g_autoptr(Table) table = connection->driver->describe(connection, &name, fault);
    g_auto(TableExtent) extent = { 0 };
    if (!table || !table_read_extent(connection, table, &extent, fault))
        return false;
    describe_table(ticket_members(ticket), connection->dialect, table);
    describe_extent(ticket_members(ticket), &extent);
    if (schema_cache_is_ledger(cache, table->name))
        json_add_boolean(ticket_members(ticket), "is_ledger", true);
    return true;
}

static CheckoutNext work(Connection *connection, SchemaCache *cache, Ticket *ticket)
{
    return reading_run(connection, cache, ticket, ticket->subject ? read_table : read_list,
                       EFFECTS_UNDONE);
}

void run_tables(Ticket *ticket)
{
    borrow_and_run(ticket, work);
}
