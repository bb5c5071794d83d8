/* Adds the requests that arrived together. */
#include "src/queue/store/rows.h"

typedef struct {
    NewEntry *const *entries;
    size_t count;
} NewEntries;

static char *key_name(const NewEntry *new)
{
    return g_strdup_printf("%s %zu %s%s", new->tenant, strlen(new->client), new->client,
                           new->entry.key);
}

/* Whether a pending entry has the key. Then it is this request's, or the key is reused. */
static bool find_key(Store *store, const char *name, NewEntry *new)
{
    sqlite3_stmt *row = store_query(store,
                                    "SELECT token, entry, digest = ? OR as_sent = ? FROM keys"
                                    " JOIN series ON series.id = entry >> 32"
                                    " WHERE name = ? AND place = ?",
                                    "tttt", new->digests[0], new->digests[1], name, new->place);
    if (!store_next_row(store, row))
        return false;
    new->id = queue_id((const char *)sqlite3_column_text(row, 0),
                       entry_number(sqlite3_column_int64(row, 1)));
    new->result = sqlite3_column_int(row, 2) ? APPENDED_BEFORE : APPEND_KEY_REUSED;
    return true;
}

static void append_one(Store *store, OpenSeries *series, int64_t envelope, NewEntry *new)
{
    g_autofree char *name = new->digests[0] ? key_name(new) : NULL;
    if (name && find_key(store, name, new))
        return;

    int64_t id = series_append(store, series, envelope, &new->entry);
    new->result = APPENDED;
    new->id = queue_id(series->token, entry_number(id));
    if (name)
        store_run(store, "REPLACE INTO keys VALUES (?, ?, ?, ?)", "ittt", id, name, new->digests[0],
                  new->digests[1]);
}

static void append_all(Store *store, void *data)
{
    const NewEntries *batch = data;
    g_autoptr(GHashTable) by_tenant = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    int64_t envelope = 0;

    for (size_t i = 0; i < batch->count; i++) {
        NewEntry *new = batch->entries[i];
        OpenSeries *series = g_hash_table_lookup(by_tenant, new->tenant);
        if (series && !g_str_equal(series->place, new->place))
            series_save(store, g_steal_pointer(&series));
        if (!series) {
            series = g_new(OpenSeries, 1);
            *series = series_open(store, new->tenant, new->place, (int64_t)batch->count);
            g_hash_table_insert(by_tenant, (char *)new->tenant, series);
        }
        if (i == 0 || !g_str_equal(new->envelope, batch->entries[i - 1]->envelope))
            envelope = envelope_intern(store, new->envelope);
        append_one(store, series, envelope, new);
    }

    GHashTableIter each;
    g_hash_table_iter_init(&each, by_tenant);
    for (void *series; g_hash_table_iter_next(&each, NULL, &series);)
        series_save(store, series);
}

bool store_append(Store *store, NewEntry *const *entries, size_t count, Fault **fault)
{
    return store_transact(store, STORE_GROW, append_all, &(NewEntries){ entries, count }, fault);
}
