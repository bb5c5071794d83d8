/* What an operator decides about entries: to retry them, or to drop them. */
#include "src/queue/store/report.h"

enum {
    /* Requests cannot be accepted during a transaction, so many entries take several. */
    ENTRIES_AT_ONCE = 256,
    TURN_FOR_OTHERS = 200, /* microseconds between two, since a mutex is not fair */
};

static Receipt receipt_for(int64_t id, const EntryReport *report)
{
    return (Receipt){ entry_number(id), entry_number(id), report->client };
}

static void remove_entry(Store *store, int64_t id, const EntryReport *report)
{
    QueueFigures change = {
        .pending = -(report->state == QUEUED_PENDING),
        .failed = -(report->state == QUEUED_FAILED),
        .with_rejects = -(report->state == QUEUED_WITH_REJECTS),
        .bytes = -(entry_cost(&report->entry) + report->rejects.size),
    };

    entries_delete(store, id, id);
    /* A gap among the pending entries would be taken for damage. */
    if (report->state == QUEUED_PENDING)
        entry_write(store, id, 0, &(QueueEntry){ 0 });
    series_adjust(store, entry_series(id), change);
}

static bool is_being_delivered(const Store *store, int64_t id)
{
    for (guint i = 0; i < store->runs->len; i++) {
        const QueueRun *run = store->runs->pdata[i];
        if (run->series == entry_series(id) &&
            queue_run_entry(run, run->entries->len - 1)->number >= entry_number(id))
            return true;
    }
    return false;
}

/* Returns whether the entry was changed. */
typedef bool Decision(Store *store, int64_t id, Arena *arena, QueueId *new_id);

static bool drop_entry(Store *store, int64_t id, Arena *arena, QueueId *new_id G_GNUC_UNUSED)
{
    EntryReport report;

    report_read(store, id, arena, &report);
    if (report.state > QUEUED_WITH_REJECTS)
        return fault_set(&store->fault, FAULT_BAD_REQUEST, "request %s has left the queue",
                         report.id.text);
    if (report.state == QUEUED_PENDING && is_being_delivered(store, id))
        return fault_set(&store->fault, FAULT_UNAVAILABLE, "request %s is being delivered",
                         report.id.text);
    remove_entry(store, id, &report);
    Receipt receipt = receipt_for(id, &report);
    receipt_write(store, entry_series(id), &receipt, "dropped", NULL);
    return true;
}

static bool retry_entry(Store *store, int64_t id, Arena *arena, QueueId *new_id)
{
    EntryReport report;
    bool is_sound = report_read(store, id, arena, &report);

    if (report.state != QUEUED_FAILED && report.state != QUEUED_WITH_REJECTS)
        return fault_set(&store->fault, FAULT_BAD_REQUEST,
                         "request %s has not failed, and has no rejects", report.id.text);
    /* Rejects have no text if the ledger had them from a direct request without reject_source. */
    if (!is_sound || (report.state == QUEUED_WITH_REJECTS && report.entry.body.size == 0))
        return false;

    /* What an earlier run left may be from a backup, and have been retried since that was made. */
    report.entry.was_tried |= entry_series(id) <= store->last_old_series;
    OpenSeries series = series_open(store, report.tenant, report.place, 1);
    int64_t moved =
        series_append(store, &series, envelope_intern(store, report.envelope), &report.entry);
    series_save(store, &series);
    remove_entry(store, id, &report);
    *new_id = queue_id(series.token, entry_number(moved));
    Receipt receipt = receipt_for(id, &report);
    receipt_write(store, entry_series(id), &receipt, "retried", new_id->text);
    return true;
}

typedef struct {
    Decision *decide;
    const char *id;
    QueueId *new_id;
} SingleDecision;

static void decide_one(Store *store, void *data)
{
    const SingleDecision *one = data;
    g_autoptr(Arena) arena = arena_new();

    if (!one->decide(store, report_parse_id(store, one->id), arena, one->new_id))
        fault_set(&store->fault, FAULT_QUEUE_DAMAGED,
                  "request %s cannot be sent: it is damaged, or its rejects have no source",
                  QUOTED(one->id));
}

bool store_retry(Store *store, const char *id, QueueId *new_id, Fault **fault)
{
    SingleDecision one = { retry_entry, id, new_id };
    return store_transact(store, STORE_GROW, decide_one, &one, fault);
}

bool store_drop(Store *store, const char *id, Fault **fault)
{
    return store_transact(store, STORE_SYNCED, decide_one, &(SingleDecision){ drop_entry, id },
                          fault);
}

typedef struct {
    Decision *decide;
    const EntryFilter *filter;
    int64_t newest; /* when it began: what is queued or fails again meanwhile is left alone */
    int64_t after;

    int64_t last; /* these two tell what the latest transaction did */
    int64_t changed;
} BulkDecision;

static void decide_some(Store *store, void *data)
{
    BulkDecision *bulk = data;
    g_autoptr(GArray) ids = report_select(store, bulk->filter, bulk->after, ENTRIES_AT_ONCE);
    g_autoptr(Arena) arena = arena_new();

    if (!bulk->newest)
        bulk->newest =
            store_integer(store, "SELECT max((id << 32) + accepted) FROM series WHERE tenant = ?",
                          "t", bulk->filter->tenant);
    bulk->last = bulk->changed = 0;
    for (guint i = 0; i < ids->len && g_array_index(ids, int64_t, i) <= bulk->newest; i++) {
        bulk->last = g_array_index(ids, int64_t, i);
        bulk->changed += bulk->decide(store, bulk->last, arena, &(QueueId){ 0 });
        arena_clear(arena);
    }
}

static bool decide_all(Store *store, StoreAccess access, BulkDecision bulk, int64_t *count,
                       Fault **fault)
{
    do {
        bulk.after = bulk.last;
        if (!store_transact(store, access, decide_some, &bulk, fault))
            return false;
        *count += bulk.changed;
        g_usleep(TURN_FOR_OTHERS);
    } while (bulk.last);
    return true;
}

bool store_retry_all(Store *store, const EntryFilter *filter, int64_t *count, Fault **fault)
{
    return decide_all(store, STORE_GROW, (BulkDecision){ retry_entry, filter }, count, fault);
}

bool store_drop_all(Store *store, const EntryFilter *filter, int64_t *count, Fault **fault)
{
    return decide_all(store, STORE_SYNCED, (BulkDecision){ drop_entry, filter }, count, fault);
}
