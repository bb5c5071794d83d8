#include "src/queue/tenant_check.h"

#include "src/config/place.h"
#include "src/write/ledger/queue_position.h"

static bool fail_as_changed(const char *cause, Fault **fault)
{
    fault_set(fault, FAULT_TENANT_CHANGED, "the name may now be another tenant's: %s", cause);
    return fault_hint(fault, "if it is the same tenant, run penstock queue retry with --database "
                             "and --only held; if not, penstock queue drop likewise");
}

bool tenant_check_move(const QueueRun *run, const PoolConfig *pool, Ledger *ledger, Fault **fault)
{
    bool has_position = false;

    if (g_str_equal(run->place, NO_PLACE))
        return fail_as_changed("its tenant has been removed or replaced since", fault);
    /* A tenant takes its ledger along, but one that is shared knows its neighbours' series too. */
    if (run->is_from_earlier_start && !run->has_moved &&
        places_select_same_rows(run->place, pool->place) &&
        !queue_position_exists(ledger, run->token, &has_position, fault))
        return false;
    if (!has_position)
        return fail_as_changed("it leads elsewhere, and the daemon did not see it move", fault);
    store_note_move(run->store, run->tenant, run->place, pool->place);
    return true;
}

bool tenant_check_ledger(QueueRun *run, const PoolConfig *pool, Ledger *ledger, Fault **fault)
{
    /* A pattern's name can pass to another tenant between two looks, or while the daemon is down.
     */
    bool may_have_passed = pool->pattern && (run->is_from_earlier_start || run->has_moved);
    bool has_position = false;

    if (!may_have_passed || run->position == 0)
        return true;
    if (!queue_position_exists(ledger, run->token, &has_position, fault))
        return false;
    return has_position ||
           (store_hold(run, fault) &&
            fail_as_changed("its ledger knows nothing of what was delivered before", fault));
}
