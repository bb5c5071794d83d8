#include "src/cli/copy_ledger.h"

static Reply *find_ledger(Side *side, Fault **fault)
{
    g_autoptr(Request) request = client_request(side->client, "GET", "/v1/ledger", NULL);

    request_set(request, "transaction", side->transaction);
    request_set(request, "schema", side->schema);
    request->reads_only = true;
    return side_send(side, request, fault);
}

static bool keep_rows(void *spool, Span bytes, Fault **fault)
{
    return spool_append(spool, bytes, fault);
}

static bool read_entries(Side *from, yajl_val ledger, Spool *entries, Fault **fault)
{
    g_autofree char *sql = g_strconcat("SELECT * FROM ", member_text(ledger, "sql_name"), NULL);
    Span statement = span_of(sql);
    g_autoptr(Request) request = side_request(from, "/v1/query", &statement);

    request->reads_only = true;
    request->context = entries;
    request->receive = keep_rows;
    g_autoptr(Reply) reply = side_send(from, request, fault);
    return reply != NULL;
}

/* A ledger in another schema than the tables may also serve schemas that were not copied. */
static bool is_beside_tables(yajl_val ledger, const GPtrArray *items)
{
    for (guint i = 0; i < items->len; i++) {
        yajl_val table = reply_json(((const Item *)items->pdata[i])->source);
        if (g_strcmp0(member_text(table, "schema"), member_text(ledger, "schema")) != 0 ||
            g_strcmp0(member_text(table, "catalog"), member_text(ledger, "catalog")) != 0)
            return false;
    }
    return true;
}

static bool write_entries(Side *to, yajl_val ledger, const Spool *entries, const GPtrArray *items,
                          Existing existing, Fault **fault)
{
    g_autoptr(Request) request = side_request(to, "/v1/ledger/entries", NULL);

    request_set(request, "schema", to->schema);
    request_set(request, "source", member_text(ledger, "tenant"));
    request_set(request, "source_only", is_beside_tables(ledger, items) ? NULL : "true");
    request_set(request, "replace", existing == EXISTING_REPLACE ? "true" : NULL);
    request->body = upload_of_spool(entries);
    g_autoptr(Reply) reply = side_send(to, request, fault);
    return reply != NULL;
}

/* Else its entries would have requests passed over whose rows the target does not have. */
static bool check_is_replica(const GPtrArray *items, Existing existing, Fault **fault)
{
    for (guint i = 0; i < items->len; i++) {
        const Item *item = items->pdata[i];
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

bool copy_ledger(Side *from, const GPtrArray *items, Existing existing, Fault **fault)
{
    g_autoptr(Fault) failure = NULL;
    g_autoptr(Reply) ledger = find_ledger(from, &failure);
    if (!ledger && failure->code == FAULT_UNKNOWN_TABLE)
        return true;
    if (ledger && !check_is_replica(items, existing, &failure)) {
        say("warning: the ledger is not copied: %s", failure->message);
        return true;
    }

    g_autoptr(Spool) entries = spool_new(&command_spool_space);
    if (ledger && read_entries(from, reply_json(ledger), entries, &failure) &&
        write_entries(from->other, reply_json(ledger), entries, items, existing, &failure))
        return true;
    if (failure->code == FAULT_SQL_ERROR && !failure->hint)
        fault_hint(&failure, "a copy that names its tables leaves the ledger out");
    fault_prefix(&failure, "cannot copy the ledger: ");
    return fault_pass(fault, g_steal_pointer(&failure));
}
