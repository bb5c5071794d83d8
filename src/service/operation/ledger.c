/* Where a database's ledger is, and the way in for another's: what `copy` needs to take it along.
 */
#include "src/core/json.h"
#include "src/service/access.h"
#include "src/service/dispatch.h"
#include "src/service/operation/operations.h"
#include "src/service/operation/read.h"
#include "src/write/ledger/import.h"

/* A pool's default schema is that of its records, and not of its ledger. */
static const char *named_schema(const Request *request)
{
    bool is_given = request->write.given.has[option_find(write_options, "schema") - write_options];
    return is_given ? request->write.options.schema : NULL;
}

static bool read_ledger(Connection *connection, SchemaCache *cache, Request *request, Fault **fault)
{
    TableName name = { NULL, named_schema(request), schema_cache_settings(cache)->ledger_table };
    if (!schema_cache_check_access(cache, &name, fault))
        return false;
    g_autoptr(Table) table = connection->driver->describe(connection, &name, fault);
    if (!table)
        return false;

    const char *tenant = request_tenancy(request)->name;
    GString *members = request_members(request);
    json_add_text(members, "sql_name", table->sql_name);
    json_add_text(members, "schema", table->schema);
    json_add_text(members, "catalog", table->catalog);
    json_add_text(members, "tenant", *tenant ? tenant : NULL);
    return true;
}

static CheckoutNext describe(Connection *connection, SchemaCache *cache, Request *request)
{
    return read_in_transaction(connection, cache, request, read_ledger, EFFECTS_UNDONE);
}

void run_ledger(Request *request)
{
    borrow_and_run(request, describe);
}

/* The entries may be any client's or tenant's, so this is for those whose SQL could write them. */
bool prepare_ledger_import(Request *request, Fault **fault)
{
    request->write.tenancy = request_tenancy(request);
    request->write.options.input = (InputOptions){ 0 }; /* JSON, whatever the pool's defaults */
    request->options.import.schema = named_schema(request);
    return access_require(request, ALLOW_DDL, request->route->path, fault) &&
           access_require(request, ALLOW_SQL, request->route->path, fault);
}

static CheckoutNext import(Connection *connection, SchemaCache *cache, Request *request)
{
    Fault *fault = NULL;
    write_result_clear(&request->write.result);
    if (!ledger_import(connection, cache, &request->write, &request->options.import, &fault))
        write_result_fail(&request->write.result, fault);
    return CHECKOUT_RELEASE;
}

void run_ledger_import(Request *request)
{
    borrow_and_run(request, import);
}
