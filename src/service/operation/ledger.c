/* Where a database's ledger is, and the way in for another's: what `copy` needs to take it along.
 */
#include "src/core/json.h"
#include "src/service/access.h"
#include "src/service/dispatch.h"
#include "src/service/operation/operations.h"
#include "src/service/operation/read.h"
#include "src/write/ledger/import.h"

/* A pool's default schema is that of its records, and not of its ledger. */
static const char *named_schema(const Ticket *ticket)
{
    bool is_given = ticket->write.given.has[option_find(write_options, "schema") - write_options];
    return is_given ? ticket->write.options.schema : NULL;
}

static bool read_ledger(Connection *connection, SchemaCache *cache, Ticket *ticket, Fault **fault)
{
    TableName name = { NULL, named_schema(ticket), schema_cache_settings(cache)->ledger_table };
    if (!schema_cache_check_access(cache, &name, fault))
        return false;
    g_autoptr(Table) table = connection->driver->describe(connection, &name, fault);
    if (!table)
        return false;

    const char *tenant = ticket_tenancy(ticket)->name;
    GString *members = ticket_members(ticket);
    json_add_text(members, "sql_name", table->sql_name);
    json_add_text(members, "schema", table->schema);
    json_add_text(members, "catalog", table->catalog);
    json_add_text(members, "tenant", *tenant ? tenant : NULL);
    return true;
}

static CheckoutNext describe(Connection *connection, SchemaCache *cache, Ticket *ticket)
{
    return reading_run(connection, cache, ticket, read_ledger, EFFECTS_UNDONE);
}

void run_ledger(Ticket *ticket)
{
    borrow_and_run(ticket, describe);
}

/* The entries may be any client's or tenant's, so this is for those whose SQL could write them. */
bool prepare_ledger_import(Ticket *ticket, Fault **fault)
{
    ticket->write.tenancy = ticket_tenancy(ticket);
    ticket->options.import.schema = named_schema(ticket);
    return access_require(ticket, ALLOW_DDL, ticket->route->path, fault) &&
           access_require(ticket, ALLOW_SQL, ticket->route->path, fault);
}

static CheckoutNext import(Connection *connection, SchemaCache *cache, Ticket *ticket)
{
    Fault *fault = NULL;
    write_result_clear(&ticket->write.result);
    if (!ledger_import(connection, cache, &ticket->write, &ticket->options.import, &fault))
        write_result_fail(&ticket->write.result, fault);
    return CHECKOUT_RELEASE;
}

void run_ledger_import(Ticket *ticket)
{
    borrow_and_run(ticket, import);
}
