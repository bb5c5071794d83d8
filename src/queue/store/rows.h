/* The rows of entries and series, for the steps of the store's transactions. */
#pragma once

#include "src/queue/store/database.h"

/* An entry's id in the database has its series above its number, so a series is one range. */
#define LAST_ENTRY_NUMBER INT64_C(0xffffffff)

static inline int64_t entry_row_id(int64_t series, int64_t number)
{
    return series << 32 | number;
}

static inline int64_t entry_series(int64_t id)
{
    return id >> 32;
}

static inline int64_t entry_number(int64_t id)
{
    return id & LAST_ENTRY_NUMBER;
}

static inline int64_t entry_cost(const QueueEntry *entry)
{
    return entry->body.size + ENTRY_OVERHEAD;
}

/* What entry_read expects, after the id. */
#define ENTRY_COLUMNS                                                                              \
    "envelope, accepted_at, key, was_tried, head_checksum, file, size, checksum, bytes"

/* False if the row is damaged. `*envelope` is 0 for an entry that was dropped while pending. */
bool entry_read(sqlite3_stmt *row, Arena *arena, int64_t *envelope, QueueEntry *entry);
void entry_write(Store *store, int64_t id, int64_t envelope, const QueueEntry *entry);

/* Enters the content's file, if it has one, as that entry's. */
void entry_own_file(Store *store, int64_t id, const Content *content);

/* Deletes all that is kept of a range of entries, but for receipts. */
void entries_delete(Store *store, int64_t first, int64_t last);

/* The id of the envelope with this text, which is added if it is new. */
int64_t envelope_intern(Store *store, const char *text);

/* NULL if it is damaged. */
const char *envelope_read(Store *store, int64_t id, Arena *arena);

/* The series to which a tenant's entries are added. */
typedef struct {
    int64_t id;
    char token[SERIES_TOKEN_LENGTH + 1];
    const char *place;
    int64_t accepted;
    QueueFigures added;
} OpenSeries;

/* Has room for `count` more. Borrows `place`. */
OpenSeries series_open(Store *store, const char *tenant, const char *place, int64_t count);

/* Returns the entry's id. */
int64_t series_append(Store *store, OpenSeries *series, int64_t envelope, const QueueEntry *entry);
void series_save(Store *store, const OpenSeries *series);

/* Adds to its figures. Once none is pending, it passes over those that were dropped. */
void series_adjust(Store *store, int64_t series, QueueFigures change);

/* `state` is done, dropped or retried. The receipt's numbers are of that series. */
void receipt_write(Store *store, int64_t series, const Receipt *receipt, const char *state,
                   const char *retried_as);
