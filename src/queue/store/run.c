/* Takes pending entries for a delivery, and dequeues them afterwards. */
#include "src/queue/store/rows.h"

enum {
    MOST_ENVELOPES = 32
};

typedef struct {
    QueueRun *run;
    const char *tenant;
    guint most_entries;
    size_t most_bytes;
    int64_t envelope_ids[MOST_ENVELOPES];
} RunReader;

/* False if the run has too many envelopes to take this one. */
static bool attach_envelope(Store *store, RunReader *reader, int64_t id, RunEntry *entry)
{
    GPtrArray *texts = reader->run->envelopes;

    while (entry->envelope < texts->len && reader->envelope_ids[entry->envelope] != id)
        entry->envelope++;
    if (entry->envelope < texts->len)
        return true;
    if (texts->len == MOST_ENVELOPES)
        return false;

    const char *text = envelope_read(store, id, reader->run->arena);
    if (!text) {
        entry->damage = "its options are missing, or do not match their checksum";
        return true;
    }
    reader->envelope_ids[texts->len] = id;
    g_ptr_array_add(texts, (char *)text);
    return true;
}

static bool is_full(const RunReader *reader)
{
    const QueueRun *run = reader->run;
    return run->entries->len > 0 && (run->entries->len >= reader->most_entries ||
                                     arena_used(run->arena) >= reader->most_bytes);
}

static void read_entries(Store *store, RunReader *reader, int64_t settled, int64_t accepted)
{
    QueueRun *run = reader->run;
    sqlite3_stmt *rows =
        store_query(store, "SELECT id, " ENTRY_COLUMNS " FROM entries WHERE id > ? ORDER BY id",
                    "i", entry_row_id(run->series, settled));

    for (int64_t number = settled + 1; number <= accepted && !is_full(reader); number++) {
        RunEntry entry = { .number = number };
        int64_t envelope = 0;
        if (!store_next_row(store, rows) ||
            sqlite3_column_int64(rows, 0) != entry_row_id(run->series, number))
            entry.damage = "it is missing";
        else if (!entry_read(rows, run->arena, &envelope, &entry.entry))
            entry.damage = "it does not match its checksum";
        else if (envelope == 0)
            continue;
        else if (!attach_envelope(store, reader, envelope, &entry))
            return;
        g_array_append_val(run->entries, entry);
        if (entry.damage)
            return;
    }
}

static void read_run(Store *store, void *data)
{
    RunReader *reader = data;
    QueueRun *run = reader->run;
    sqlite3_stmt *series =
        store_query(store,
                    "SELECT id, token, position, settled, accepted, place,"
                    " has_moved FROM series WHERE tenant = ? AND pending > 0 ORDER BY id",
                    "t", reader->tenant);
    if (!store_next_row(store, series))
        return;

    run->series = sqlite3_column_int64(series, 0);
    run->token = column_text(series, 1, run->arena);
    run->position = sqlite3_column_int64(series, 2);
    run->place = column_text(series, 5, run->arena);
    run->has_moved = sqlite3_column_int(series, 6);
    run->is_from_earlier_start = run->series <= store->last_old_series;
    read_entries(store, reader, sqlite3_column_int64(series, 3), sqlite3_column_int64(series, 4));
    if (run->entries->len == 0)
        fault_set(&store->fault, FAULT_QUEUE_DAMAGED,
                  "the queue's series %s counts more entries than it has", QUOTED(run->token));
    if (!store->fault)
        g_ptr_array_add(store->runs, run);
}

QueueRun *store_take_run(Store *store, const char *tenant, guint most_entries, size_t most_bytes,
                         Fault **fault)
{
    g_autoptr(QueueRun) run = g_new(QueueRun, 1);

    *run =
        (QueueRun){ store, .tenant = tenant, .entries = g_array_new(false, false, sizeof(RunEntry)),
                    .envelopes = g_ptr_array_new(), .arena = arena_new() };
    RunReader reader = { run, tenant, most_entries, most_bytes };
    return store_transact(store, STORE_READ, read_run, &reader, fault) ? g_steal_pointer(&run)
                                                                       : NULL;
}

void queue_run_free(QueueRun *run)
{
    g_mutex_lock(&run->store->mutex);
    g_ptr_array_remove_fast(run->store->runs, run);
    g_mutex_unlock(&run->store->mutex);
    g_array_unref(run->entries);
    g_ptr_array_unref(run->envelopes);
    arena_free(run->arena);
    g_free(run);
}

typedef struct {
    const QueueRun *run;
    const RunOutcome *outcome;
} RunEnding;

/* A damaged entry's row stays as it was found. */
static void keep_entry(Store *store, int64_t id, const KeptEntry *kept, QueueFigures *change)
{
    if (kept->entry) {
        /* A failed entry goes on with the file that it had. */
        store_run(store, "DELETE FROM files WHERE name = ?", "t", kept->entry->body.file);
        entries_delete(store, id, id);
        entry_write(store, id, envelope_intern(store, kept->envelope), kept->entry);
        change->bytes += entry_cost(kept->entry);
    }
    store_run(store, "DELETE FROM keys WHERE entry = ?", "i", id);
    store_run(store, "INSERT INTO kept VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "iittc", id,
              (int64_t)kept->has_failed, kept->client, kept->reply, &kept->rejects);
    entry_own_file(store, id, &kept->rejects);
    change->bytes += kept->rejects.size;
    change->failed = kept->has_failed;
    change->with_rejects = !kept->has_failed;
}

static void dequeue(Store *store, void *data)
{
    const QueueRun *run = ((const RunEnding *)data)->run;
    const RunOutcome *outcome = ((const RunEnding *)data)->outcome;
    const KeptEntry *kept = outcome->kept;
    int64_t last = queue_run_entry(run, outcome->count - 1)->number;
    int64_t settled =
        store_integer(store, "SELECT settled FROM series WHERE id = ?", "i", run->series);
    QueueFigures change = { .pending = -(int64_t)outcome->count };

    for (size_t i = 0; i < outcome->count && (!kept || kept->entry); i++)
        change.bytes -= entry_cost(&queue_run_entry(run, i)->entry);
    entries_delete(store, entry_row_id(run->series, settled + 1),
                   entry_row_id(run->series, kept ? last - 1 : last));
    if (kept)
        keep_entry(store, entry_row_id(run->series, last), kept, &change);
    for (size_t i = 0; i < outcome->receipt_count; i++)
        receipt_write(store, run->series, &outcome->receipts[i], "done", NULL);
    store_run(store, "UPDATE series SET settled = ?, position = ?, has_moved = 0 WHERE id = ?",
              "iii", last, outcome->position, run->series);
    series_adjust(store, run->series, change);
}

bool store_dequeue(const QueueRun *run, const RunOutcome *outcome, Fault **fault)
{
    /* If a power cut brings back entries that the ledger has passed, they are dequeued again. */
    bool ledger_knows =
        !outcome->kept && queue_run_entry(run, outcome->count - 1)->number <= outcome->position;

    return store_transact(run->store, ledger_knows ? STORE_UNSYNCED : STORE_SYNCED, dequeue,
                          &(RunEnding){ run, outcome }, fault);
}
