/* Locates a database's ledger, and imports another's entries, so that `copy` can move one. */
#include "pool/driver/connection.h"
#include "src/core/json.h"
#include "src/service/operation/handlers.h"
#include "src/service/operation/read.h"

/* A pool's default schema is that of its records, and not of its ledger. */
static const char *named_schema(const WriteRequest *write)
{
    return write_option_set_has(&write->given, "schema") ? write->options.schema : NULL;
}

/*
 * MariaDB's catalog leaves out a table on which the login has no privilege. A statement tells the
 * two cases apart: it is denied, unless the login would see the table if it were there.
 */
static bool explain_absence(Connection *connection, const TableName *name, Fault **fault)
{
    static const char ACCESS_DENIED[] = "42000";
    if ((*fault)->code != FAULT_UNKNOWN_TABLE || !connection->dialect->has_storage_engines)
        return false;

    g_autofree char *table =
        sql_qualified_name(connection->dialect, NULL, name->schema, name->name);
    g_autofree char *sql = g_strdup_printf("SELECT 1 FROM %s LIMIT 0", table);
    g_autoptr(Fault) cause = NULL;
    if (connection_execute(connection, sql, &cause) ||
        (!connection->broken && !g_str_equal(cause->sqlstate, ACCESS_DENIED)))
        return false;
    fault_clear(fault);
    return fault_pass(fault, g_steal_pointer(&cause));
}

static bool read_ledger(Connection *connection, SchemaCache *cache, void *request, Fault **fault)
{
    TableName name = { NULL, named_schema(request_write(request)),
                       schema_cache_settings(cache)->ledger_table };
    if (!schema_cache_check_access(cache, &name, fault))
        return false;
    g_autoptr(Table) table = connection->driver->describe(connection, &name, fault);
    if (!table)
        return explain_absence(connection, &name, fault);

    const char *tenant = request_admission(request)->tenancy.name;
    GString *members = request_members(request);
    json_add_text(members, "sql_name", table->sql_name);
    json_add_text(members, "schema", table->schema);
    json_add_text(members, "catalog", table->catalog);
    json_add_text(members, "tenant", *tenant ? tenant : NULL);
    return true;
}

CheckoutNext work_ledger(Connection *connection, SchemaCache *cache, Request *request,
                         Fault **fault)
{
    return read_in_transaction(connection, cache, request, (ReadTask){ read_ledger, request },
                               fault);
}

/* The entries may be any client's or tenant's, so this is for those whose SQL could write them. */
bool prepare_ledger_import(const Admission *admission, WriteRequest *write, Fault **fault)
{
    const LedgerImport *import = &admission->options.import;
    if (import->tenant && (import->source || import->source_only))
        return fault_set(fault, FAULT_BAD_REQUEST, "tenant does not go with source or source_only");

    write->options.input = (InputOptions){ 0 }; /* JSON, whatever the pool's defaults */
    return access_require(admission->client, ALLOW_DDL, admission->spec.label, fault) &&
           access_require(admission->client, ALLOW_SQL, admission->spec.label, fault) &&
           access_require_own_sql(admission->client, admission->pool, fault);
}

CheckoutNext work_ledger_import(Connection *connection, SchemaCache *cache, Request *request,
                                Fault **fault)
{
    LedgerImport import = request_admission(request)->options.import;
    int64_t count = 0;

    import.schema = named_schema(request_write(request));
    if (ledger_import(connection, cache, request_write(request), &import, &count, fault))
        json_add_integer(request_members(request), "entries", count);
    return CHECKOUT_RELEASE;
}
