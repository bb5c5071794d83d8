/* Copies a database's idempotency keys and watermarks, so that a repeat writes nothing there. */
#include "lookup/database_name.h"
#include "src/pipeline/copy/internal.h"

/* A target that lacks some of the source's rows would skip the requests that bring them. */
static bool check_is_replica(const DatabaseCopy *copy, Fault **fault)
{
    for (guint i = 0; i < copy->tables->len; i++) {
        const TableCopy *table = copy->tables->pdata[i];
        if (table->rows_before == 0)
            continue;
        if (copy->settings->existing == EXISTING_APPEND)
            return fault_set(fault, FAULT_BAD_REQUEST, "table %s has rows of its own",
                             QUOTED(table->name));
        if (copy->settings->existing == EXISTING_SKIP && table->rows_before != table->source_rows)
            return fault_set(fault, FAULT_BAD_REQUEST, "table %s was skipped, and differs",
                             QUOTED(table->name));
    }
    return true;
}

static bool blame_ledger(Fault **fault)
{
    if ((*fault)->code == FAULT_SQL_ERROR && !(*fault)->hint)
        fault_hint(fault, "a copy that names its tables leaves the ledger out");
    return fault_prefix(fault, "cannot copy the ledger: ");
}

bool copy_read_ledger(DatabaseCopy *copy, Fault **fault)
{
    g_autoptr(SessionRequest) request = endpoint_request(&copy->from, OPERATION_LEDGER, NULL);
    g_autoptr(Fault) difference = NULL;

    copy->ledger = table_description_new(session_call(request, fault));
    if (!copy->ledger && (*fault)->code != FAULT_UNKNOWN_TABLE)
        return blame_ledger(fault);
    if (!copy->ledger) {
        fault_clear(fault);
        return true;
    }
    if (copy->to.hive != HIVE_NONE)
        fault_set(&difference, FAULT_NONTRANSACTIONAL, "Hive has no transactions");
    if (difference || !check_is_replica(copy, &difference)) {
        copy->settings->observer->notice("warning: the ledger is not copied: %s",
                                         difference->message);
        return true;
    }

    g_autofree char *sql = g_strconcat("SELECT * FROM ", copy->ledger->sql_name, NULL);
    copy->ledger_entries = spool_new(&unlimited_spool_space);
    RowReceiver receiver = rows_into_spool(copy->ledger_entries);
    return session_query(endpoint_use(&copy->from), sql, NULL, receiver, fault) ||
           blame_ledger(fault);
}

/* A ledger in another schema than the tables may also serve schemas that were not copied. */
static bool is_beside_tables(const TableDescription *ledger, const GPtrArray *tables)
{
    for (guint i = 0; i < tables->len; i++) {
        const TableDescription *table = ((const TableCopy *)tables->pdata[i])->source;
        if (g_strcmp0(table->schema, ledger->schema) != 0 ||
            g_strcmp0(table->catalog, ledger->catalog) != 0)
            return false;
    }
    return true;
}

static Reply *send_entries(DatabaseCopy *copy, SessionRequest *request, Fault **fault)
{
    SpoolSource entries = spool_source_of(copy->ledger_entries, COMPRESSION_NONE);

    if (existing_rows_are_deleted(copy->settings->existing))
        option_values_set(request->options, "replace", "true");
    request->body = &entries.source;
    Reply *reply = session_call(request, fault);
    request->body = NULL;
    if (!reply)
        blame_ledger(fault);
    return reply;
}

bool copy_write_ledger(DatabaseCopy *copy, Fault **fault)
{
    if (!copy->ledger_entries)
        return true;

    g_autoptr(SessionRequest) request = endpoint_request(&copy->to, OPERATION_LEDGER_ENTRIES, NULL);
    option_values_set(request->options, "source", copy->ledger->tenant);
    if (!is_beside_tables(copy->ledger, copy->tables))
        option_values_set(request->options, "source_only", "true");
    g_autoptr(Reply) reply = send_entries(copy, request, fault);
    return reply != NULL;
}

static bool write_tenant_entries(DatabaseCopy *copy, const DatabaseName *tenant, Fault **fault)
{
    CopiedTable result = { "ledger" };

    if (copy->ledger_entries) {
        g_autoptr(SessionRequest) request =
            endpoint_request(&copy->to, OPERATION_LEDGER_ENTRIES, NULL);
        option_values_set(request->options, "tenant", tenant->text);
        g_autoptr(Reply) reply = send_entries(copy, request, fault);
        if (!reply)
            return false;
        result.source_rows = result.target_rows = json_find_integer(reply_json(reply), "entries");
    }
    copy->settings->on_table(copy->settings->context, &result);
    return true;
}

bool copy_tenant_ledger(const CopySettings *settings, const Session *from, const Session *to,
                        Fault **fault)
{
    g_autoptr(GPtrArray) no_tables = g_ptr_array_new();
    DatabaseCopy copy = {
        .settings = settings,
        .from = { .scope.session = from, .schema = settings->from_schema },
        .to = { .scope.session = to, .schema = settings->to_schema },
        .tables = no_tables,
    };
    DatabaseName tenant;
    bool copied = database_name_parse(settings->ledger_of, &tenant, fault) &&
                  copy_read_ledger(&copy, fault) && write_tenant_entries(&copy, &tenant, fault);

    g_clear_pointer(&copy.ledger, table_description_free);
    g_clear_pointer(&copy.ledger_entries, spool_free);
    return copied;
}
