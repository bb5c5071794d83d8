/* Gives back the space of what has been delivered, a little at a time. */
#include "src/queue/store/database.h"

enum {
    MOST_RECEIPTS = 50000,
    RECEIPTS_AT_ONCE = 5000,
    /* Finding the envelopes that are in use reads every entry, so it must be worth that. */
    ENTRIES_READ_FREELY = 1000,
    ENTRIES_READ_FOR_AN_ENVELOPE = 8,
    FREE_PAGES_KEPT = 256,
};

static const GTimeSpan RECEIPT_LIFE = G_TIME_SPAN_DAY;

typedef struct {
    bool is_quiet;
    bool has_more;
    bool has_shrunk;
} Tidying;

static bool forget_receipts(Store *store)
{
    store_run(store,
              "DELETE FROM receipts WHERE serial < (SELECT min(serial) FROM receipts) + ?"
              " AND (made_at < ? OR serial <= (SELECT max(serial) FROM receipts) - ?)",
              "iii", (int64_t)RECEIPTS_AT_ONCE, g_get_real_time() - RECEIPT_LIFE,
              (int64_t)MOST_RECEIPTS);
    return sqlite3_changes(store->db) > RECEIPTS_AT_ONCE / 2;
}

static void forget_series(Store *store)
{
    store_run(store,
              "DELETE FROM series WHERE id <= ? AND pending + failed + with_rejects = 0"
              " AND NOT EXISTS (SELECT 1 FROM receipts"
              " WHERE last > series.id << 32 AND last < (series.id + 1) << 32)",
              "i", store->last_old_series);
}

static void forget_envelopes(Store *store)
{
    int64_t entries =
        store_integer(store, "SELECT sum(pending + failed + with_rejects) FROM series", "");
    int64_t last = store_integer(store, "SELECT max(id) FROM envelopes", "");
    int64_t added = MAX(last - store->last_checked_envelope, 0);

    if (entries > ENTRIES_READ_FREELY + added * ENTRIES_READ_FOR_AN_ENVELOPE)
        return;
    store->last_checked_envelope = MAX(last, store->last_checked_envelope);
    store_run(store,
              "DELETE FROM envelopes"
              " WHERE id NOT IN (SELECT envelope FROM entries WHERE envelope NOT NULL)",
              "");
}

/* Shrinking moves the pages in use, which is wasted on entries that are about to be delivered. */
static bool has_room_to_give(Store *store, bool is_quiet)
{
    int64_t free_pages = store_integer(store, "PRAGMA freelist_count", "");
    int64_t used_pages = store_integer(store, "PRAGMA page_count", "") - free_pages;

    return free_pages > FREE_PAGES_KEPT && free_pages > used_pages * (is_quiet ? 1 : 64);
}

static void tidy(Store *store, void *data)
{
    Tidying *tidying = data;

    tidying->has_more = forget_receipts(store);
    forget_series(store);
    forget_envelopes(store);
    tidying->has_shrunk = has_room_to_give(store, tidying->is_quiet);
    if (tidying->has_shrunk)
        store_execute(store, "PRAGMA incremental_vacuum(512)");
}

bool store_tidy(Store *store, bool is_quiet, bool *has_more, Fault **fault)
{
    Tidying tidying = { is_quiet };

    if (!store_transact(store, STORE_UNSYNCED, tidy, &tidying, fault))
        return false;
    *has_more = tidying.has_more || tidying.has_shrunk;
    /* The file becomes shorter only at a checkpoint. */
    if (tidying.has_shrunk) {
        g_mutex_lock(&store->mutex);
        sqlite3_wal_checkpoint(store->db, NULL);
        g_mutex_unlock(&store->mutex);
    }
    return true;
}
