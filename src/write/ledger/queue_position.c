#include "src/write/ledger/queue_position.h"

#include <inttypes.h>

#include "src/write/ledger/ownership.h"

static LedgerEntry entry_at(const QueuePosition *position, const char *owner, int64_t number)
{
    LedgerEntry entry = ledger_entry_new(LEDGER_QUEUE, "", position->series);
    entry.digest = g_strdup(owner);
    entry.position = number;
    return entry;
}

static bool fail_as_moved(const QueuePosition *position, Fault **fault)
{
    return fault_set(fault, FAULT_FENCED, "the ledger's position for the queue's series %s moved",
                     position->series);
}

bool queue_position_exists(Ledger *ledger, const char *series, bool *exists, Fault **fault)
{
    g_auto(LedgerEntry) entry = ledger_entry_new(LEDGER_QUEUE, "", series);
    g_auto(LedgerEntry) stored = { 0 };
    bool is_read = ledger_read(ledger, entry.id, &stored, fault);

    *exists = stored.id != NULL;
    return is_read;
}

bool queue_position_claim(Ledger *ledger, const Tenancy *tenancy, QueuePosition *position,
                          bool *was_held, Fault **fault)
{
    g_autofree char *former_owner = g_strdup(position->owner);
    g_autofree char *owner = g_uuid_string_random();
    g_auto(LedgerEntry) entry = entry_at(position, owner, 0);
    g_auto(LedgerEntry) stored = { 0 };

    *position->owner = '\0';
    if (!ledger_read(ledger, entry.id, &stored, fault))
        return false;
    entry.position = stored.position;
    ownership_set_tenant(&entry, tenancy);
    bool replaced = true;
    if (stored.id ? !ledger_replace(ledger, &stored, &entry, &replaced, fault)
                  : !ledger_insert(ledger, &entry, 1, &(bool){ false }, fault))
        return false;
    if (!replaced)
        return fail_as_moved(position, fault);

    *was_held = g_strcmp0(stored.digest, former_owner) == 0 && stored.position == position->at;
    position->at = stored.position;
    g_strlcpy(position->owner, owner, sizeof position->owner);
    return true;
}

static LedgerEntry mark_new(const QueuePosition *position, int64_t number)
{
    g_autofree char *name = g_strdup_printf("%s-%" PRId64, position->series, number);
    return ledger_entry_new(LEDGER_QUEUE, "", name);
}

bool queue_position_mark(Ledger *ledger, const Tenancy *tenancy, const QueuePosition *position,
                         int64_t number, Fault **fault)
{
    g_auto(LedgerEntry) mark = mark_new(position, number);
    g_autoptr(Fault) failure = NULL;
    bool is_there = false;

    mark.digest = g_strdup(position->owner);
    ownership_set_tenant(&mark, tenancy);
    return ledger_insert(ledger, &mark, 1, &is_there, &failure) || is_there ||
           fault_pass(fault, g_steal_pointer(&failure));
}

bool queue_position_has_marks(Ledger *ledger, const QueuePosition *position, int64_t first,
                              int64_t last, bool *has_marks, Fault **fault)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);

    for (int64_t number = first; number <= last; number++) {
        g_auto(LedgerEntry) mark = mark_new(position, number);
        g_ptr_array_add(ids, g_steal_pointer(&mark.id));
    }
    return ledger_has_any(ledger, ids, has_marks, fault);
}

bool queue_position_move(Ledger *ledger, const QueuePosition *position, int64_t to, Fault **fault)
{
    g_auto(LedgerEntry) expected = entry_at(position, position->owner, position->at);
    g_auto(LedgerEntry) entry = entry_at(position, position->owner, to);
    bool replaced;

    return ledger_replace(ledger, &expected, &entry, &replaced, fault) &&
           (replaced || fail_as_moved(position, fault));
}
