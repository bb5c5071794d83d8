/* Moves the sequences of a table past the values that it holds. */
#include "pool/driver/table_facts.h"
#include "src/service/operation/handlers.h"

bool prepare_sequences(const Admission *admission G_GNUC_UNUSED, WriteRequest *write, Fault **fault)
{
    return write->options.table ||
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

CheckoutNext work_sequences(Connection *connection, SchemaCache *cache, Request *request,
                            Fault **fault)
{
    const WriteOptions *options = &request_write(request)->options;
    bool is_nested = request_admission(request)->options.transaction;

    if (dialect_has_sequences(connection->dialect) &&
        write_options_set_timeouts(options, connection, fault))
        (is_nested ? advance : advance_alone)(connection, cache, options, fault);
    return is_nested && !*fault ? CHECKOUT_KEEP : CHECKOUT_RELEASE;
}
