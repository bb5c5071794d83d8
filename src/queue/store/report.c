#include "src/queue/store/report.h"

bool store_fail_as_unknown(const char *id, Fault **fault)
{
    fault_set(fault, FAULT_NOT_FOUND, "the queue has no request with the id %s", QUOTED(id));
    return fault_hint(fault,
                      "ask the daemon that queued it; one that is done is known for up to a day");
}

static void fail_as_unknown(Store *store, const char *id)
{
    if (!store->fault)
        store_fail_as_unknown(id, &store->fault);
}

int64_t report_parse_id(Store *store, const char *id)
{
    const char *hyphen = strchr(id, '-');
    g_autofree char *token = hyphen ? g_strndup(id, (size_t)(hyphen - id)) : NULL;
    int64_t number = 0;
    int64_t series = 0;

    if (token && g_ascii_string_to_signed(hyphen + 1, 10, 1, LAST_ENTRY_NUMBER, &number, NULL))
        series = store_integer(store, "SELECT id FROM series WHERE token = ? AND accepted >= ?",
                               "ti", token, number);
    if (!series)
        fail_as_unknown(store, id);
    return entry_row_id(series, number);
}

/* Returns whether the entry is past the last that was dequeued. */
static bool read_series(Store *store, int64_t id, Arena *arena, EntryReport *report)
{
    sqlite3_stmt *row =
        store_query(store, "SELECT token, tenant, settled, place FROM series WHERE id = ?", "i",
                    entry_series(id));
    if (!store_next_row(store, row))
        return false;
    report->id = queue_id((const char *)sqlite3_column_text(row, 0), entry_number(id));
    report->tenant = column_text(row, 1, arena);
    report->place = column_text(row, 3, arena);
    return entry_number(id) > sqlite3_column_int64(row, 2);
}

static bool read_kept(Store *store, int64_t id, Arena *arena, EntryReport *report)
{
    sqlite3_stmt *row = store_query(
        store,
        "SELECT has_failed, client, reply, file, size, checksum, bytes FROM kept WHERE entry = ?",
        "i", id);
    if (!store_next_row(store, row))
        return false;
    report->state = sqlite3_column_int(row, 0) ? QUEUED_FAILED : QUEUED_WITH_REJECTS;
    report->client = column_text(row, 1, arena);
    report->reply = column_text(row, 2, arena);
    column_content(row, 3, arena, &report->rejects);
    return true;
}

static bool read_receipt(Store *store, int64_t id, Arena *arena, EntryReport *report)
{
    sqlite3_stmt *row = store_query(store,
                                    "SELECT state, client, reply, retried_as FROM receipts"
                                    " WHERE last BETWEEN ?1 AND ?2 AND first <= ?1 ORDER BY last",
                                    "ii", id, entry_row_id(entry_series(id), LAST_ENTRY_NUMBER));
    if (!store_next_row(store, row))
        return false;
    bool is_done = g_strcmp0((const char *)sqlite3_column_text(row, 0), "done") == 0;
    report->client = column_text(row, 1, arena);
    report->reply = column_text(row, 2, arena);
    report->retried_as = column_text(row, 3, arena);
    report->state = is_done ? QUEUED_DONE : report->retried_as ? QUEUED_RETRIED : QUEUED_DROPPED;
    return true;
}

bool report_read(Store *store, int64_t id, Arena *arena, EntryReport *report)
{
    *report = (EntryReport){ .state = QUEUED_PENDING };
    bool is_pending = read_series(store, id, arena, report);
    sqlite3_stmt *row =
        store_query(store, "SELECT id, " ENTRY_COLUMNS " FROM entries WHERE id = ?", "i", id);
    int64_t envelope = 0;
    bool is_sound = store_next_row(store, row) && entry_read(row, arena, &envelope, &report->entry);

    if (is_sound && envelope)
        report->envelope = envelope_read(store, envelope, arena);
    if (is_sound && !envelope)
        report->state = QUEUED_DROPPED;
    else if (!is_pending && !read_kept(store, id, arena, report) &&
             !read_receipt(store, id, arena, report))
        fail_as_unknown(store, report->id.text);
    return report->envelope != NULL;
}

GArray *report_select(Store *store, const EntryFilter *filter, int64_t after, guint limit)
{
    static const char PENDING[] =
        "SELECT e.id FROM series AS s CROSS JOIN entries AS e"
        " ON e.id > max(?2, (s.id << 32) + settled) AND e.id <= (s.id << 32) + accepted"
        " WHERE tenant = ?1 AND place IS NOT ?3 AND envelope NOT NULL ORDER BY s.id, e.id";
    static const char KEPT[] = "SELECT entry FROM series AS s CROSS JOIN kept"
                               " ON entry > max(?2, s.id << 32) AND entry <= (s.id << 32) + settled"
                               " WHERE tenant = ?1 AND has_failed = ?3 ORDER BY s.id, entry";
    sqlite3_stmt *rows =
        filter->state == QUEUED_PENDING
            ? store_query(store, PENDING, "tit", filter->tenant, after, filter->not_at)
            : store_query(store, KEPT, "tii", filter->tenant, after,
                          (int64_t)(filter->state == QUEUED_FAILED));
    GArray *ids = g_array_new(false, false, sizeof(int64_t));

    while (ids->len < limit && store_next_row(store, rows))
        g_array_append_vals(ids, &(int64_t){ sqlite3_column_int64(rows, 0) }, 1);
    sqlite3_reset(rows);
    return ids;
}

typedef struct {
    const char *id;
    Arena *arena;
    EntryReport *report;
} EntrySearch;

static void find_entry(Store *store, void *data)
{
    const EntrySearch *search = data;
    report_read(store, report_parse_id(store, search->id), search->arena, search->report);
}

bool store_find(Store *store, const char *id, Arena *arena, EntryReport *report, Fault **fault)
{
    return store_transact(store, STORE_READ, find_entry, &(EntrySearch){ id, arena, report },
                          fault);
}

typedef struct {
    const EntryFilter *filter;
    guint limit;
    Arena *arena;
    GArray *reports;
} EntryListing;

static const char *copy_text(Arena *arena, const char *text)
{
    return text ? arena_copy(arena, span_of(text)).data : NULL;
}

static void list_entries(Store *store, void *data)
{
    const EntryListing *listing = data;
    const EntryFilter *filter = listing->filter;
    int64_t after = filter->after ? report_parse_id(store, filter->after) : 0;
    g_autoptr(GArray) ids = report_select(store, filter, after, listing->limit);
    g_autoptr(Arena) scratch = arena_new();

    for (guint i = 0; i < ids->len; i++, arena_clear(scratch)) {
        EntryReport full;
        report_read(store, g_array_index(ids, int64_t, i), scratch, &full);
        EntryReport brief = {
            .id = full.id,
            .state = full.state,
            .tenant = filter->tenant,
            .client = copy_text(listing->arena, full.client),
            .envelope = copy_text(listing->arena, full.envelope),
            .reply = copy_text(listing->arena, full.reply),
            .entry = { full.entry.accepted_at, .body.size = full.entry.body.size },
        };
        g_array_append_val(listing->reports, brief);
    }
}

GArray *store_list(Store *store, const EntryFilter *filter, guint limit, Arena *arena,
                   Fault **fault)
{
    g_autoptr(GArray) reports = g_array_new(false, false, sizeof(EntryReport));
    EntryListing listing = { filter, limit, arena, reports };

    return store_transact(store, STORE_READ, list_entries, &listing, fault)
               ? g_steal_pointer(&reports)
               : NULL;
}
