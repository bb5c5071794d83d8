#include "src/pipeline/copy/ledger.h"

static Reply *find_ledger(Endpoint *endpoint, Fault **fault)
{
    g_autoptr(SessionRequest) request =
        session_request_new(endpoint->session, OPERATION_LEDGER, NULL);

    option_values_set(request->options, "transaction", endpoint->transaction);
    option_values_set(request->options, "schema", endpoint->schema);
    return endpoint_send(endpoint, request, fault);
}

static bool read_entries(Endpoint *from, const JsonNode *ledger, Spool *entries, Fault **fault)
{
    g_autofree char *sql = g_strconcat("SELECT * FROM ", json_find_text(ledger, "sql_name"), NULL);
    Span statement = span_of(sql);
    g_autoptr(SessionRequest) request = endpoint_request(from, OPERATION_QUERY, &statement);

    request->receiver = rows_into_spool(entries);
    g_autoptr(Reply) reply = endpoint_send(from, request, fault);
    return reply != NULL;
}

/* A ledger in another schema than the tables may also serve schemas that were not copied. */
static bool is_beside_tables(const JsonNode *ledger, const GPtrArray *items)
{
    for (guint i = 0; i < items->len; i++) {
        const JsonNode *table = reply_json(((const TableCopy *)items->pdata[i])->source);
        if (g_strcmp0(json_find_text(table, "schema"), json_find_text(ledger, "schema")) != 0 ||
            g_strcmp0(json_find_text(table, "catalog"), json_find_text(ledger, "catalog")) != 0)
            return false;
    }
    return true;
}

static bool write_entries(Endpoint *to, const JsonNode *ledger, const Spool *entries,
                          const GPtrArray *items, ExistingRows existing, Fault **fault)
{
    g_autoptr(SessionRequest) request = endpoint_request(to, OPERATION_LEDGER_ENTRIES, NULL);

    option_values_set(request->options, "schema", to->schema);
    option_values_set(request->options, "source", json_find_text(ledger, "tenant"));
    option_values_set(request->options, "source_only",
                      is_beside_tables(ledger, items) ? NULL : "true");
    option_values_set(request->options, "replace", existing == EXISTING_REPLACE ? "true" : NULL);
    request->body = upload_of_spool(entries);
    g_autoptr(Reply) reply = endpoint_send(to, request, fault);
    return reply != NULL;
}

/* Else its entries would have requests passed over whose rows the target does not have. */
static bool check_is_replica(const GPtrArray *items, ExistingRows existing, Fault **fault)
{
    for (guint i = 0; i < items->len; i++) {
        const TableCopy *item = items->pdata[i];
        if (item->rows_before == 0)
            continue;
        if (existing == EXISTING_APPEND)
            return fault_set(fault, FAULT_BAD_REQUEST, "table %s has rows of its own",
                             excerpt(span_of(item->name)).text);
        if (existing == EXISTING_SKIP && item->rows_before != item->source_rows)
            return fault_set(fault, FAULT_BAD_REQUEST, "table %s was skipped, and differs",
                             excerpt(span_of(item->name)).text);
    }
    return true;
}

static bool blame_ledger(Fault **fault)
{
    if ((*fault)->code == FAULT_SQL_ERROR && !(*fault)->hint)
        fault_hint(fault, "a copy that names its tables leaves the ledger out");
    return fault_prefix(fault, "cannot copy the ledger: ");
}

bool ledger_copy_read(LedgerCopy *copy, Endpoint *from, const GPtrArray *items,
                      ExistingRows existing, Fault **fault)
{
    g_autoptr(Fault) difference = NULL;

    copy->ledger = find_ledger(from, fault);
    if (!copy->ledger && (*fault)->code != FAULT_UNKNOWN_TABLE)
        return blame_ledger(fault);
    if (!copy->ledger) {
        fault_clear(fault);
        return true;
    }
    if (!check_is_replica(items, existing, &difference)) {
        say("warning: the ledger is not copied: %s", difference->message);
        return true;
    }
    copy->entries = spool_new(&unlimited_spool_space);
    return read_entries(from, reply_json(copy->ledger), copy->entries, fault) ||
           blame_ledger(fault);
}

bool ledger_copy_write(const LedgerCopy *copy, Endpoint *to, const GPtrArray *items,
                       ExistingRows existing, Fault **fault)
{
    return !copy->entries ||
           write_entries(to, reply_json(copy->ledger), copy->entries, items, existing, fault) ||
           blame_ledger(fault);
}

void ledger_copy_clear(LedgerCopy *copy)
{
    g_clear_pointer(&copy->ledger, reply_free);
    g_clear_pointer(&copy->entries, spool_free);
}
