/* Holds series for an operator, and releases them. */
#include "src/queue/store/rows.h"

static void hold_older_series(Store *store, void *data)
{
    const QueueRun *run = data;

    store_run(store,
              "UPDATE series SET place = '" NO_PLACE "' WHERE id <= ?1 AND place = ?2"
              " AND tenant = (SELECT tenant FROM series WHERE id = ?3)",
              "iti", MAX(run->series, store->last_old_series), run->place, run->series);
}

bool store_hold(QueueRun *run, Fault **fault)
{
    return store_transact(run->store, STORE_SYNCED, hold_older_series, run, fault);
}

typedef struct {
    const EntryFilter *filter;
    int64_t count;
} SeriesRelease;

#define HELD_SERIES " WHERE tenant = ?1 AND place <> ?2 AND pending > 0"

static void release_series(Store *store, void *data)
{
    SeriesRelease *release = data;
    const EntryFilter *filter = release->filter;

    release->count = store_integer(store, "SELECT sum(pending) FROM series" HELD_SERIES, "tt",
                                   filter->tenant, filter->not_at);
    /* Nothing is known of the ledger there, so its lack of a position will not hold them again. */
    store_run(store, "UPDATE series SET place = ?2, position = 0" HELD_SERIES, "tt", filter->tenant,
              filter->not_at);
}

bool store_release(Store *store, const EntryFilter *filter, int64_t *count, Fault **fault)
{
    SeriesRelease release = { filter };

    if (!store_transact(store, STORE_SYNCED, release_series, &release, fault))
        return false;
    *count += release.count;
    return true;
}
