#include "src/queue/store/rows.h"

#include <inttypes.h>

QueueId queue_id(const char *series_token, int64_t number)
{
    QueueId id;
    g_snprintf(id.text, sizeof id.text, "%s-%" PRId64, series_token, number);
    return id;
}

static uint32_t head_checksum(int64_t envelope, const QueueEntry *entry)
{
    int64_t numbers[] = { GINT64_TO_LE(envelope), GINT64_TO_LE(entry->accepted_at),
                          GINT64_TO_LE(entry->was_tried), GINT64_TO_LE(entry->body.size) };
    uint32_t checksum = content_checksum(0, (Span){ (const char *)numbers, sizeof numbers });
    return entry->key ? content_checksum(checksum, span_of(entry->key)) : checksum;
}

bool entry_read(sqlite3_stmt *row, Arena *arena, int64_t *envelope, QueueEntry *entry)
{
    *envelope = sqlite3_column_int64(row, 1);
    *entry = (QueueEntry){
        .accepted_at = sqlite3_column_int64(row, 2),
        .key = column_text(row, 3, arena),
        .was_tried = sqlite3_column_int64(row, 4),
    };
    return column_content(row, 6, arena, &entry->body) &&
           head_checksum(*envelope, entry) == sqlite3_column_int64(row, 5);
}

void entry_own_file(Store *store, int64_t id, const Content *content)
{
    if (content->file)
        store_run(store, "REPLACE INTO files VALUES (?, ?)", "ti", content->file, id);
}

void entry_write(Store *store, int64_t id, int64_t envelope, const QueueEntry *entry)
{
    store_run(store,
              "INSERT INTO entries (id, " ENTRY_COLUMNS ")"
              " VALUES (?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?)",
              "iiitiic", id, envelope, entry->accepted_at, entry->key, (int64_t)entry->was_tried,
              (int64_t)head_checksum(envelope, entry), &entry->body);
    entry_own_file(store, id, &entry->body);
}

void entries_delete(Store *store, int64_t first, int64_t last)
{
    store_note_obsolete(store,
                        store_query(store, "SELECT name FROM files WHERE entry BETWEEN ? AND ?",
                                    "ii", first, last));
    store_run(store, "DELETE FROM files WHERE entry BETWEEN ? AND ?", "ii", first, last);
    store_run(store, "DELETE FROM keys WHERE entry BETWEEN ? AND ?", "ii", first, last);
    store_run(store, "DELETE FROM kept WHERE entry BETWEEN ? AND ?", "ii", first, last);
    store_run(store, "DELETE FROM entries WHERE id BETWEEN ? AND ?", "ii", first, last);
}

int64_t envelope_intern(Store *store, const char *text)
{
    int64_t id = store_integer(store, "SELECT id FROM envelopes WHERE text = ?", "t", text);
    if (id)
        return id;
    store_run(store, "INSERT INTO envelopes (text, checksum) VALUES (?, ?)", "ti", text,
              (int64_t)content_checksum(0, span_of(text)));
    return sqlite3_last_insert_rowid(store->db);
}

const char *envelope_read(Store *store, int64_t id, Arena *arena)
{
    sqlite3_stmt *row =
        store_query(store, "SELECT text, checksum FROM envelopes WHERE id = ?", "i", id);
    const char *text = store_next_row(store, row) ? column_text(row, 0, arena) : NULL;

    return text && content_checksum(0, span_of(text)) == sqlite3_column_int64(row, 1) ? text : NULL;
}

static bool find_open_series(Store *store, const char *tenant, int64_t count, OpenSeries *series)
{
    sqlite3_stmt *row = store_query(store,
                                    "SELECT id, token, accepted, place = ? FROM series"
                                    " WHERE tenant = ? AND id > ? ORDER BY id DESC",
                                    "tti", series->place, tenant, store->last_old_series);
    if (!store_next_row(store, row))
        return false;

    series->id = sqlite3_column_int64(row, 0);
    g_strlcpy(series->token, (const char *)sqlite3_column_text(row, 1), sizeof series->token);
    series->accepted = sqlite3_column_int64(row, 2);
    bool is_in_place = sqlite3_column_int(row, 3);
    sqlite3_reset(row);
    return is_in_place && series->accepted + count <= LAST_ENTRY_NUMBER;
}

OpenSeries series_open(Store *store, const char *tenant, const char *place, int64_t count)
{
    OpenSeries series = { .place = place };

    if (!find_open_series(store, tenant, count, &series)) {
        store_run(store,
                  "INSERT INTO series"
                  " VALUES (NULL, lower(hex(randomblob(8))), ?, 0, 0, 0, 0, 0, 0, 0, ?, 0)",
                  "tt", tenant, place);
        find_open_series(store, tenant, count, &series);
    }
    store_note_change(store, tenant);
    return series;
}

int64_t series_append(Store *store, OpenSeries *series, int64_t envelope, const QueueEntry *entry)
{
    int64_t id = entry_row_id(series->id, ++series->accepted);

    entry_write(store, id, envelope, entry);
    series->added.pending++;
    series->added.bytes += entry_cost(entry);
    return id;
}

void series_save(Store *store, const OpenSeries *series)
{
    store_run(store,
              "UPDATE series SET accepted = ?, pending = pending + ?, bytes = bytes + ?"
              " WHERE id = ?",
              "iiii", series->accepted, series->added.pending, series->added.bytes, series->id);
}

void series_adjust(Store *store, int64_t series, QueueFigures change)
{
    store_run(store,
              "UPDATE series SET pending = pending + ?, failed = failed + ?,"
              " with_rejects = with_rejects + ?, bytes = max(bytes + ?, 0) WHERE id = ?",
              "iiiii", change.pending, change.failed, change.with_rejects, change.bytes, series);
    sqlite3_stmt *row = store_query(
        store, "SELECT tenant, pending, settled, accepted FROM series WHERE id = ?", "i", series);
    if (!store_next_row(store, row))
        return;
    store_note_change(store, (const char *)sqlite3_column_text(row, 0));
    if (sqlite3_column_int64(row, 1) > 0)
        return;

    int64_t settled = sqlite3_column_int64(row, 2);
    int64_t accepted = sqlite3_column_int64(row, 3);
    /* The count has no checksum, so it is not trusted with what is to be deleted. */
    if (settled < accepted &&
        store_integer(store,
                      "UPDATE series SET pending = (SELECT count(envelope) FROM entries"
                      " WHERE id > ? AND id <= ?) WHERE id = ? RETURNING pending",
                      "iii", entry_row_id(series, settled), entry_row_id(series, accepted), series))
        return;
    if (settled < accepted)
        entries_delete(store, entry_row_id(series, settled + 1), entry_row_id(series, accepted));
    /* The size of a damaged entry is not known, so the sum may be out until none is left. */
    store_run(store,
              "UPDATE series SET settled = accepted, bytes = iif(failed + with_rejects, bytes, 0)"
              " WHERE id = ?",
              "i", series);
}

void receipt_write(Store *store, int64_t series, const Receipt *receipt, const char *state,
                   const char *retried_as)
{
    store_run(store, "REPLACE INTO receipts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", "iiitttt",
              entry_row_id(series, receipt->first), entry_row_id(series, receipt->last),
              g_get_real_time(), state, receipt->client, receipt->reply, retried_as);
}
