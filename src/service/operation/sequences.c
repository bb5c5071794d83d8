#include "pool/driver/table_facts.h"
#include "src/service/dispatch.h"
#include "src/service/operation/operations.h"

bool prepare_sequences(Request *request, Fault **fault)
{
    return request->write.options.table ||
           fault_set(fault, FAULT_BAD_REQUEST, "the request names no table");
}

static bool advance(Connection *connection, SchemaCache *cache, const WriteOptions *options,
                    Fault **fault)
{
    TableName name = { options->catalog, options->schema, options->table };
    g_autoptr(Table) table =
        schema_cache_describe(cache, connection, &name, FRESHNESS_CHECKED, fault);

    if (!table)
        return false;
    if (table_advance_sequences(connection, table, fault))
        return true;
    if ((*fault)->code == FAULT_SQL_ERROR)
        fault_hint(fault, "the login needs to read the table, and to read and set its sequences");
    return fault_prefix(fault, "cannot advance a sequence: ");
}

static bool advance_alone(Connection *connection, SchemaCache *cache, const WriteOptions *options,
                          Fault **fault)
{
    const Driver *driver = connection->driver;

    if (!driver->begin(connection, TRANSACTION_WRITE, fault))
        return false;
    return advance(connection, cache, options, fault) && driver->commit(connection, fault);
}

static CheckoutNext work(Connection *connection, SchemaCache *cache, Request *request)
{
    const WriteOptions *options = &request->write.options;
    Timeouts timeouts = { options->statement_timeout, options->lock_timeout };
    bool is_borrowed = request->options.transaction;
    Fault *fault = NULL;

    write_result_clear(&request->write.result);
    if (dialect_has_sequences(connection->dialect) &&
        connection->driver->set_timeouts(connection, &timeouts, &fault))
        (is_borrowed ? advance : advance_alone)(connection, cache, options, &fault);
    if (!fault)
        return is_borrowed ? CHECKOUT_KEEP : CHECKOUT_RELEASE;
    write_result_fail(&request->write.result, fault);
    return CHECKOUT_RELEASE;
}

void run_sequences(Request *request)
{
    borrow_and_run(request, work);
}
