#include "src/write/ledger/idempotency_lock.h"

#include "src/write/ledger/digest.h"
#include "src/write/ledger/load_history.h"
#include "src/write/ledger/ownership.h"
#include "src/write/ledger/saved_lists.h"
#include "src/write/ledger/saved_result.h"

struct IdempotencyLock {
    Ledger *ledger;
    WriteRequest *request;
    LedgerEntry fresh;     /* as it would be inserted */
    LedgerEntry committed; /* as the ledger was last known to have it, if it has an id */
    LedgerEntry held;      /* as the open transaction has it */
    bool is_stale;
};

static bool make_entry(LedgerEntry *entry, Ledger *ledger, const WriteRequest *request,
                       Fault **fault)
{
    if (request->options.once)
        return load_history_open_entry(ledger, request, entry, fault);
    *entry = ledger_entry_new(LEDGER_REQUEST, request->client, request->idempotency_key);
    entry->expires_at = ledger_expiry(ledger, 1);
    ownership_set_tenant(entry, request->tenancy);
    return digest_write(entry, request, fault);
}

IdempotencyLock *idempotency_lock_new(Ledger *ledger, WriteRequest *request, Fault **fault)
{
    IdempotencyLock *lock = g_new(IdempotencyLock, 1);
    *lock = (IdempotencyLock){ ledger, request };
    if (!make_entry(&lock->fresh, ledger, request, fault))
        g_clear_pointer(&lock, idempotency_lock_free);
    return lock;
}

void idempotency_lock_free(IdempotencyLock *lock)
{
    ledger_entry_clear(&lock->fresh);
    ledger_entry_clear(&lock->committed);
    ledger_entry_clear(&lock->held);
    g_free(lock);
}

static bool replace_held(IdempotencyLock *lock, const LedgerEntry *entry, Fault **fault)
{
    bool replaced;
    if (!ledger_replace(lock->ledger, &lock->held, entry, &replaced, fault))
        return false;
    lock->is_stale = !replaced;
    return replaced || ownership_fail_taken(fault);
}

static bool fail_as_expired(Fault **fault)
{
    fault_set(fault, FAULT_KEY_EXPIRED,
              "the request may have been written already, and it has waited longer than the "
              "ledger keeps a key");
    return fault_hint(fault, "look in the table, and then retry it or drop it");
}

bool idempotency_lock_acquire(IdempotencyLock *lock, Fault **fault)
{
    ledger_entry_assign(&lock->held, lock->committed.id ? &lock->committed : &lock->fresh);
    if (lock->committed.id)
        return replace_held(lock, &lock->held, fault);
    /* An INSERT waits for another request's open transaction, where a SELECT would see nothing. */
    return ownership_insert(lock->ledger, lock->request->tenancy, &lock->held, 1, &lock->is_stale,
                            fault) &&
           (!lock->request->needs_known_key || fail_as_expired(fault));
}

bool idempotency_lock_is_stale(const IdempotencyLock *lock)
{
    return lock->is_stale;
}

static bool check_same_request(const IdempotencyLock *lock, Fault **fault)
{
    if (lock->request->options.once)
        return load_history_check_repeat(&lock->committed, &lock->fresh, fault);
    bool matches;
    if (!digest_matches(&lock->committed, &lock->fresh, lock->request, &matches, fault))
        return false;
    return matches || digest_fail_as_reused(lock->request->idempotency_key, fault);
}

/* SQL that commits by itself can commit records before the ledger has counted them. */
static bool result_is_ahead(const WriteResult *result, const LedgerEntry *stored)
{
    int64_t known = counts_of_input(result->counts);
    if (stored->position == known)
        return result->kept_pre_sql && !saved_result_has_pre_sql(stored) && known == 0;
    return stored->position < known && result->transaction_ended;
}

/* Otherwise a ledger that is behind the result is right too: a failover has lost those records. */
static bool ledger_is_newer(const LedgerEntry *stored, const WriteResult *result)
{
    int64_t known = counts_of_input(result->counts);
    if (result_is_ahead(result, stored))
        return false;
    if (stored->position != known)
        return true;
    return known == 0 && (stored->done == ENTRY_DONE || saved_result_has_pre_sql(stored));
}

static bool fail_in_doubt(WriteResult *result, Fault **fault)
{
    result->has_uncounted_writes = true;
    fault_set(
        fault, FAULT_COMMIT_UNKNOWN,
        "SQL that commits by itself was begun under this key, and is not known to have ended");
    return fault_hint(fault, "if it is still running, repeat the request later; "
                             "else look in the database, and send the rest under a new key");
}

bool idempotency_lock_refresh(IdempotencyLock *lock, bool *finished, Fault **fault)
{
    WriteRequest *request = lock->request;
    WriteResult *result = &request->result;
    LedgerEntry *stored = &lock->committed;
    lock->is_stale = false;
    ledger_entry_clear(stored);
    if (!ownership_find_entry(lock->ledger, request->tenancy, &lock->fresh, stored, fault))
        return false;
    *finished = stored->done == ENTRY_DONE;
    if (!stored->id)
        return true;
    if (!check_same_request(lock, fault))
        return false;
    if (*finished && !ownership_adopt(lock->ledger, stored, &lock->fresh, fault))
        return false;

    if (ledger_is_newer(stored, result)) {
        saved_result_read(stored, result);
        if (!saved_lists_read(lock->ledger, stored, request, fault))
            return false;
    }
    result->replayed = *finished;
    return stored->done != ENTRY_IN_DOUBT || result_is_ahead(result, stored) ||
           fail_in_doubt(result, fault);
}

bool idempotency_lock_begin_load(IdempotencyLock *lock, bool *finished, Fault **fault)
{
    if (!idempotency_lock_refresh(lock, finished, fault))
        return false;
    return lock->committed.id ||
           load_history_check_name(lock->ledger, lock->request, &lock->fresh, fault);
}

void idempotency_lock_end_load(IdempotencyLock *lock)
{
    if (!ledger_connection(lock->ledger)->broken)
        load_history_end_load(lock->ledger, lock->request, &lock->fresh);
}

/* If the other tenant's entry has expired, a repeat would get the common id and write again. */
static bool check_still_displaced(IdempotencyLock *lock, Fault **fault)
{
    if (lock->committed.id || !ownership_is_private(&lock->fresh))
        return true;
    bool displaced;
    if (!ownership_is_displaced(lock->ledger, lock->request->tenancy, &lock->fresh, &displaced,
                                fault))
        return false;
    lock->is_stale = !displaced;
    return displaced || ownership_fail_taken(fault);
}

bool idempotency_lock_save_result(IdempotencyLock *lock, const ResultBuilder *builder,
                                  EntryState state, Fault **fault)
{
    g_auto(LedgerEntry) entry = { 0 };
    ledger_entry_assign(&entry, &lock->fresh);
    entry.done = state;
    /* A queued request that stops midway is resumed however long the outage lasts. */
    if (lock->request->queue_position && state != ENTRY_DONE)
        entry.expires_at = LEDGER_NEVER;
    else if (!lock->request->options.once)
        entry.expires_at = ledger_expiry(lock->ledger, 1);
    saved_result_write(&entry, builder);
    if (!check_still_displaced(lock, fault) ||
        !saved_lists_write(lock->ledger, lock->request, &lock->held, &entry, fault) ||
        !replace_held(lock, &entry, fault))
        return false;
    ledger_entry_assign(&lock->held, &entry);
    return !lock->request->options.once ||
           load_history_note_rows(lock->ledger, builder, lock->request, &lock->fresh, fault);
}

void idempotency_lock_committed(IdempotencyLock *lock)
{
    ledger_entry_assign(&lock->committed, &lock->held);
}

void idempotency_lock_clear_doubt(IdempotencyLock *lock)
{
    g_auto(LedgerEntry) entry = { 0 };
    ledger_entry_assign(&entry, &lock->committed);
    entry.done = ENTRY_OPEN;
    bool replaced;
    if (ledger_replace(lock->ledger, &lock->committed, &entry, &replaced, NULL) && replaced)
        lock->committed.done = ENTRY_OPEN;
}

bool idempotency_lock_finish_group(Ledger *ledger, WriteRequest *const *requests, size_t count,
                                   Fault **fault)
{
    g_autoptr(GArray) entries = ledger_entries_new();
    const Tenancy *tenancy = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!requests[i]->idempotency_key)
            continue;
        LedgerEntry entry;
        bool made = make_entry(&entry, ledger, requests[i], fault);
        ResultBuilder builder = result_builder_start(requests[i]);
        saved_result_write(&entry, &builder);
        made = made && saved_lists_write(ledger, requests[i], &(LedgerEntry){ 0 }, &entry, fault);
        entry.done = ENTRY_DONE;
        g_array_append_val(entries, entry);
        if (!made)
            return false;
        tenancy = requests[i]->tenancy;
    }
    bool taken;
    return ownership_insert(ledger, tenancy, &g_array_index(entries, LedgerEntry, 0), entries->len,
                            &taken, fault);
}
