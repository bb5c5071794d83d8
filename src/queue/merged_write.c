#include "src/queue/merged_write.h"

#include "src/write/exec/write.h"
#include "src/write/ledger/idempotency_lock.h"
#include "src/write/ledger/queue_position.h"

typedef struct {
    Connection *connection;
    SchemaCache *cache;
    Ledger *ledger;
    const QueuePosition *position;
    bool is_reordered;
} MergedWriter;

/* Users' SQL may commit, or leave settings behind for the next request. */
bool merged_write_accepts(const WriteOptions *options)
{
    return !write_options_run_sql(options) && options->skip == 0;
}

static bool fail_to_share(Fault **fault)
{
    return fault_set(fault, FAULT_BAD_INPUT, "a queued request has to be written alone");
}

static bool write_one(const MergedWriter *writer, WriteRequest *request, Fault **fault)
{
    const WriteOptions *options = &request->options;
    WriteResult *result = &request->result;

    if (options->create_table || options->add_columns || options->reject_table)
        return fail_to_share(fault);
    write_in_client_transaction(writer->connection, writer->cache, request);
    if (result->fault)
        return fault_pass(fault, g_steal_pointer(&result->fault));
    result->committed = counts_of_input(result->counts);
    return result->counts.rejected == 0 || fail_to_share(fault);
}

/* A run that fails is written again, so no trigger or view may leave any of it behind. */
static bool check_can_roll_back(const MergedWriter *writer, Fault **fault)
{
    return storage_engines_check(writer->connection, schema_cache_engines(writer->cache), fault) &&
           (!writer->connection->has_nontransactional_tables || fail_to_share(fault));
}

/* As one batch where the requests and their table allow it, and else one after another. */
static bool write_alike(const MergedWriter *writer, WriteRequest *const *requests, size_t count,
                        Fault **fault)
{
    GroupWriteResult result = GROUP_WRITE_UNFIT;
    size_t accepted = 0;

    while (accepted < count && group_write_accepts(requests[accepted]))
        accepted++;
    if (accepted == count)
        result = group_write_in_transaction(writer->connection, writer->cache, requests, count);
    if (result == GROUP_WRITE_DONE)
        return true;
    /* A trigger could tell that the requests of other tables have been moved. */
    if (result != GROUP_WRITE_UNFIT || writer->is_reordered)
        return fail_to_share(fault);
    if (!check_can_roll_back(writer, fault))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!write_one(writer, requests[i], fault))
            return false;
    }
    return true;
}

/* The keys are entered together at the end, so the requests are written without them. */
static bool write_without_keys(const MergedWriter *writer, const QueuedWrites *writes,
                               Fault **fault)
{
    g_autofree const char **keys = g_new(const char *, writes->count);
    bool written = true;

    for (size_t i = 0; i < writes->count; i++) {
        keys[i] = g_steal_pointer(&writes->requests[i]->idempotency_key);
        write_result_clear(&writes->requests[i]->result);
    }
    for (size_t start = 0, end = 0; written && start < writes->count; start = end) {
        while (end < writes->count && writes->kinds[end] == writes->kinds[start])
            end++;
        written = write_alike(writer, writes->requests + start, end - start, fault);
    }
    for (size_t i = 0; i < writes->count; i++)
        writes->requests[i]->idempotency_key = keys[i];
    return written;
}

static bool has_keys(const QueuedWrites *writes)
{
    for (size_t i = 0; i < writes->count; i++) {
        if (writes->requests[i]->idempotency_key)
            return true;
    }
    return false;
}

static bool write_and_commit(const MergedWriter *writer, const QueuedWrites *writes, Fault **fault)
{
    Connection *connection = writer->connection;
    const Driver *driver = connection->driver;

    if (driver->begin(connection, TRANSACTION_WRITE, fault) &&
        queue_position_move(writer->ledger, writer->position, writer->position->to, fault) &&
        write_without_keys(writer, writes, fault) &&
        (!has_keys(writes) ||
         idempotency_lock_finish_group(writer->ledger, writes->requests, writes->count, fault)) &&
        driver->commit(connection, fault))
        return true;
    if (!connection->broken)
        driver->rollback(connection);
    return false;
}

static bool only_inserts(const WriteOptions *options)
{
    return options->table && options->statement_type == STATEMENT_INSERT && !options->type_field &&
           !options->table_field && !options->input.delete_field &&
           g_strcmp0(options->input.format, "debezium") != 0;
}

/* The number of kinds, if each only inserts into a table of its own; or else 0. */
static guint count_independent_kinds(const QueuedWrites *writes)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();

    for (size_t i = 0; i < writes->count; i++) {
        const WriteOptions *options = &writes->requests[i]->options;
        if (writes->kinds[i] < tables->len)
            continue;
        if (!only_inserts(options))
            return 0;
        for (guint k = 0; k < tables->len; k++) {
            if (g_ascii_strcasecmp(tables->pdata[k], options->table) == 0)
                return 0;
        }
        g_ptr_array_add(tables, (char *)options->table);
    }
    return tables->len;
}

/* Senders to different tables take turns, which would otherwise cost a statement for each. */
static bool write_table_by_table(MergedWriter writer, const QueuedWrites *writes, guint kind_count,
                                 Fault **fault)
{
    g_autofree WriteRequest **requests = g_new(WriteRequest *, writes->count);
    g_autofree guint *kinds = g_new(guint, writes->count);
    size_t count = 0;

    for (guint kind = 0; kind < kind_count; kind++) {
        for (size_t i = 0; i < writes->count; i++) {
            if (writes->kinds[i] == kind) {
                kinds[count] = kind;
                requests[count++] = writes->requests[i];
            }
        }
    }
    writer.is_reordered = true;
    return write_and_commit(&writer, &(QueuedWrites){ requests, kinds, count }, fault);
}

static bool write_in_best_order(const MergedWriter *writer, const QueuedWrites *writes,
                                Fault **fault)
{
    guint kind_count = count_independent_kinds(writes);
    g_autoptr(Fault) failure = NULL;

    if (kind_count > 1 && write_table_by_table(*writer, writes, kind_count, &failure))
        return true;
    if (failure && (writer->connection->broken || failure->code == FAULT_COMMIT_UNKNOWN))
        return fault_pass(fault, g_steal_pointer(&failure));
    return write_and_commit(writer, writes, fault);
}

bool merged_write_run(Connection *connection, SchemaCache *cache, const QueuePosition *position,
                      const QueuedWrites *writes, Fault **fault)
{
    const WriteRequest *first = writes->requests[0];

    if (!write_options_set_timeouts(&first->options, connection, fault))
        return false;
    g_autoptr(Ledger) ledger = ledger_open(connection, cache, true, fault);
    if (!ledger ||
        !write_in_best_order(&(MergedWriter){ connection, cache, ledger, position }, writes, fault))
        return false;
    if (has_keys(writes))
        ledger_prune(ledger, first->queued_since);
    return true;
}
