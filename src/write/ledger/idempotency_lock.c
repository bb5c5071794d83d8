#include "src/write/ledger/idempotency_lock.h"

#include "src/write/ledger/digest.h"
#include "src/write/ledger/ownership.h"
#include "src/write/ledger/saved_lists.h"
#include "src/write/ledger/saved_result.h"

struct Claim {
    Ledger *ledger;
    WriteRequest *request;
    LedgerEntry fresh;     /* as it is first entered */
    LedgerEntry committed; /* as the ledger was last known to have it, if it has an id */
    LedgerEntry held;      /* as the open transaction has it */
    bool is_behind;
};

static bool make_entry(LedgerEntry *entry, const Ledger *ledger, const WriteRequest *request,
                       Fault **fault)
{
    *entry = ledger_entry_new(LEDGER_REQUEST, request->client, request->idempotency_key);
    entry->expires_at = ledger_expiry(ledger, 1);
    ownership_mark(entry, request->tenancy);
    return digest_write(entry, request, fault);
}

Claim *claim_new(Ledger *ledger, WriteRequest *request, Fault **fault)
{
    Claim *claim = g_new(Claim, 1);
    *claim = (Claim){ ledger, request };
    if (!make_entry(&claim->fresh, ledger, request, fault))
        g_clear_pointer(&claim, claim_free);
    return claim;
}

void claim_free(Claim *claim)
{
    ledger_entry_clear(&claim->fresh);
    ledger_entry_clear(&claim->committed);
    ledger_entry_clear(&claim->held);
    g_free(claim);
}

static bool refuse_taken(Fault **fault)
{
    return fault_set(fault, FAULT_DEADLOCK, "another request has taken the key");
}

/* An INSERT waits for a rival's open transaction, where a SELECT would see nothing. */
static bool insert_new(Ledger *ledger, const Tenancy *tenancy, const LedgerEntry *entries,
                       size_t count, bool *taken, Fault **fault)
{
    if (!ledger_insert(ledger, entries, count, taken, fault) ||
        !ownership_has_private(ledger, tenancy, entries, count, taken, fault))
        return false;
    return !*taken || refuse_taken(fault);
}

static bool replace_held(Claim *claim, const LedgerEntry *entry, Fault **fault)
{
    bool replaced;
    if (!ledger_replace(claim->ledger, &claim->held, entry, &replaced, fault))
        return false;
    claim->is_behind = !replaced;
    return replaced || refuse_taken(fault);
}

bool claim_hold(Claim *claim, Fault **fault)
{
    ledger_entry_assign(&claim->held, claim->committed.id ? &claim->committed : &claim->fresh);
    if (claim->committed.id)
        return replace_held(claim, &claim->held, fault);
    return insert_new(claim->ledger, claim->request->tenancy, &claim->held, 1, &claim->is_behind,
                      fault);
}

bool claim_is_behind(const Claim *claim)
{
    return claim->is_behind;
}

static bool check_same_request(const Claim *claim, Fault **fault)
{
    bool matches;
    if (!digest_matches(&claim->committed, &claim->fresh, claim->request, &matches, fault))
        return false;
    if (matches)
        return true;
    fault_set(fault, FAULT_KEY_REUSED, "Idempotency-Key %s was used for another request",
              excerpt(span_of(claim->request->idempotency_key)).text);
    return fault_hint(fault, "a repeat must have the same body and options; else use a new key");
}

/* SQL that commits by itself gets ahead of the ledger. */
static bool is_ahead(const Report *report, const LedgerEntry *stored)
{
    int64_t known = counts_total(report->counts);
    if (stored->position == known)
        return report->kept_pre_sql && !receipt_has_pre_sql(stored) && known == 0;
    return stored->position < known && report->transaction_ended;
}

/* A report that has got further than the ledger in any other way has lost records in a failover. */
static bool is_news(const LedgerEntry *stored, const Report *report)
{
    int64_t known = counts_total(report->counts);
    if (is_ahead(report, stored))
        return false;
    if (stored->position != known)
        return true;
    return known == 0 && (stored->done == ENTRY_DONE || receipt_has_pre_sql(stored));
}

static bool refuse_in_doubt(Report *report, Fault **fault)
{
    report->left_remains = true;
    fault_set(
        fault, FAULT_COMMIT_UNKNOWN,
        "SQL that commits by itself was begun under this key, and is not known to have ended");
    return fault_hint(fault, "if it is still running, repeat the request later; "
                             "else look in the database, and send the rest under a new key");
}

bool claim_recall(Claim *claim, bool *finished, Fault **fault)
{
    WriteRequest *request = claim->request;
    Report *report = &request->report;
    LedgerEntry *stored = &claim->committed;
    claim->is_behind = false;
    ledger_entry_clear(stored);
    if (!ownership_find(claim->ledger, request->tenancy, &claim->fresh, stored, fault))
        return false;
    *finished = stored->done == ENTRY_DONE;
    if (!stored->id)
        return true;
    if (!check_same_request(claim, fault))
        return false;
    if (*finished && !ownership_adopt(claim->ledger, stored, &claim->fresh, fault))
        return false;

    if (is_news(stored, report)) {
        receipt_read(stored, report);
        if (!saved_lists_read(claim->ledger, stored, request, fault))
            return false;
    }
    report->replayed = *finished;
    return stored->done != ENTRY_IN_DOUBT || is_ahead(report, stored) ||
           refuse_in_doubt(report, fault);
}

/* Once the other tenant's entry has expired, a second sending would take the common id unhindered.
 */
static bool check_still_displaced(Claim *claim, Fault **fault)
{
    if (claim->committed.id || !ownership_is_private(&claim->fresh))
        return true;
    bool displaced;
    if (!ownership_is_displaced(claim->ledger, claim->request->tenancy, &claim->fresh, &displaced,
                                fault))
        return false;
    claim->is_behind = !displaced;
    return displaced || refuse_taken(fault);
}

bool claim_store(Claim *claim, const Tally *tally, EntryState state, Fault **fault)
{
    g_auto(LedgerEntry) entry = { 0 };
    ledger_entry_assign(&entry, &claim->fresh);
    entry.done = state;
    entry.expires_at = ledger_expiry(claim->ledger, 1);
    receipt_write(&entry, tally);
    if (!check_still_displaced(claim, fault) ||
        !saved_lists_write(claim->ledger, claim->request, &claim->held, &entry, fault) ||
        !replace_held(claim, &entry, fault))
        return false;
    ledger_entry_assign(&claim->held, &entry);
    return true;
}

void claim_committed(Claim *claim)
{
    ledger_entry_assign(&claim->committed, &claim->held);
}

void claim_end_doubt(Claim *claim)
{
    g_auto(LedgerEntry) entry = { 0 };
    ledger_entry_assign(&entry, &claim->committed);
    entry.done = ENTRY_OPEN;
    bool replaced;
    if (ledger_replace(claim->ledger, &claim->committed, &entry, &replaced, NULL) && replaced)
        claim->committed.done = ENTRY_OPEN;
}

bool claim_all_finished(Ledger *ledger, WriteRequest *const *requests, size_t count, Fault **fault)
{
    g_autoptr(GArray) entries = ledger_entries_new();
    const Tenancy *tenancy = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!requests[i]->idempotency_key)
            continue;
        LedgerEntry entry;
        bool made = make_entry(&entry, ledger, requests[i], fault);
        Tally tally = tally_start(requests[i]);
        receipt_write(&entry, &tally);
        entry.done = ENTRY_DONE;
        g_array_append_val(entries, entry);
        if (!made)
            return false;
        tenancy = requests[i]->tenancy;
    }
    bool taken;
    return insert_new(ledger, tenancy, &g_array_index(entries, LedgerEntry, 0), entries->len,
                      &taken, fault);
}
