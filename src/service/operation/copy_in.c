/* Inserts rows that are in the engine's own encoding, as a query of another database gave them. */
#include "src/service/operation/handlers.h"
#include "src/service/operation/table_json.h"

typedef struct {
    const Operation *operation;
    const char *unlisted; /* or NULL */
} OptionSearch;

static void note_unlisted(void *context, const char *name, const char *value G_GNUC_UNUSED)
{
    OptionSearch *search = context;

    if (!g_strv_contains(search->operation->options, name))
        search->unlisted = name;
}

/* It counts as a write, but no option can act on records that are never read. */
static bool check_options(const Admission *admission, const WriteRequest *write, Fault **fault)
{
    OptionSearch search = { admission->spec.operation };

    request_options_for_each(&admission->options, note_unlisted, &search);
    if (search.unlisted || write->argument_count > 0 || admission->spec.idempotency_key)
        return fault_set(fault, FAULT_BAD_REQUEST, "%s does not apply to %s",
                         search.unlisted         ? search.unlisted
                         : write->argument_count ? "sql.args"
                                                 : "an idempotency key",
                         admission->spec.label);
    if (!write->options.table || !admission->options.transaction ||
        !row_format_is_raw(admission->options.format)) {
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "%s needs table, transaction, and postgres_text or postgres_binary as "
                         "its format",
                         admission->spec.label);
    }
    return !source_size(write->source).compression ||
           fault_set(fault, FAULT_BAD_REQUEST, "such rows cannot be compressed");
}

/* Nothing looks at the rows, so this is for those whose SQL could write them. */
bool prepare_copy_in(const Admission *admission, WriteRequest *write, Fault **fault)
{
    if (!check_options(admission, write, fault) ||
        !access_require(admission->client, ALLOW_SQL, admission->spec.label, fault) ||
        !access_require_own_sql(admission->client, admission->pool, fault))
        return false;
    if (admission->in_read_only_transaction)
        return fault_set(fault, FAULT_BAD_REQUEST, "the transaction is read-only");
    if (write->options.pre_sql || write->options.post_sql)
        return fault_set(fault, FAULT_BAD_REQUEST,
                         "the pool has pre_sql or post_sql, so it takes rows only as records");
    return true;
}

static bool check_table(const Connection *connection, const SchemaCache *cache, const Table *table,
                        Fault **fault)
{
    const TransferSupport *transfer = connection->driver->transfer;

    if (transfer && transfer->can_import(table) && !table->is_system && !table->nontransactional &&
        !schema_cache_is_ledger(cache, table->name))
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "table %s takes rows only as records", QUOTED(table->name));
    return fault_hint(fault, "send them to /v1/records");
}

static ssize_t read_body(void *context, char *buffer, size_t size, Fault **fault)
{
    WriteRequest *write = context;
    ssize_t count = source_read_bytes(write->source, write->progress, buffer, size, fault);

    write->progress += MAX(count, 0);
    return count;
}

static Table *describe(Connection *connection, SchemaCache *cache, Request *request, Fault **fault)
{
    const WriteOptions *options = &request_write(request)->options;
    TableName name = { options->catalog, options->schema, options->table };

    return schema_cache_describe(cache, connection, &name, FRESHNESS_CHECKED, fault);
}

static bool import(Connection *connection, SchemaCache *cache, Request *request, const Table *table,
                   Fault **fault)
{
    WriteRequest *write = request_write(request);
    const RequestOptions *options = &request_admission(request)->options;
    RawImport rows = { table, row_format_raw(options->format), read_body, write, options->freeze };

    if (!connection->driver->transfer->import_rows(connection, &rows, fault))
        return false;

    /* Only now is the table locked, so that what the reply says of it stays true. */
    g_autoptr(Table) locked = describe(connection, cache, request, fault);
    if (!locked)
        return false;
    if (!table_equal(locked, table))
        return fault_set(fault, FAULT_SQL_ERROR, "table %s was altered meanwhile",
                         QUOTED(table->name));
    write->result.counts.written = rows.written;
    table_json_add_result(request_members(request), connection->dialect,
                          (const Column *)table->columns->data, table->columns->len);
    return true;
}

CheckoutNext work_copy_in(Connection *connection, SchemaCache *cache, Request *request,
                          Fault **fault)
{
    if (!write_options_set_timeouts(&request_write(request)->options, connection, fault))
        return CHECKOUT_RELEASE;
    g_autoptr(Table) table = describe(connection, cache, request, fault);
    if (!table)
        return CHECKOUT_RELEASE;
    if (!check_table(connection, cache, table, fault))
        return CHECKOUT_KEEP;
    return import(connection, cache, request, table, fault) ? CHECKOUT_KEEP : CHECKOUT_RELEASE;
}
