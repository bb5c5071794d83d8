/*
 * The store's SQLite database, for the files of this folder. The first error in a transaction is
 * kept, and makes the calls after it do nothing, so a step need not check each one.
 */
#pragma once

#include <sqlite3.h>

#include "src/queue/store/store.h"

struct Store {
    char *content_directory;
    GAsyncQueue *figures; /* of FiguresUpdate */
    GAsyncQueue *moves;   /* those that are not on disk yet, in order */

    GMutex mutex; /* for all that follows */
    sqlite3 *db;
    GHashTable *statements; /* by the address of their SQL */
    int lock_file;
    bool has_reserve;
    bool syncs; /* what the database is set to do at a commit */
    int64_t commits;
    int64_t last_old_series;       /* those after it were begun by this run of the daemon */
    int64_t last_checked_envelope; /* for whether any entry still has it */
    GPtrArray *runs;               /* those that are being delivered */

    /* Of the open transaction. */
    Fault *fault;
    GHashTable *changed_tenants;
    GPtrArray *obsolete_files;
};

typedef struct {
    char *tenant;
    QueueFigures figures;
} FiguresUpdate;

typedef enum {
    STORE_READ,
    STORE_UNSYNCED, /* a power cut may undo it */
    STORE_SYNCED,
    STORE_GROW, /* synced, and refused rather than use the room that is kept for the others */
} StoreAccess;

/* May be run a second time, after a rollback. Fails by setting the store's fault. */
typedef void StoreStep(Store *store, void *data);

bool store_transact(Store *store, StoreAccess access, StoreStep *step, void *data, Fault **fault);

/* Saves the moves that have been noted, if it can, and frees the queue of them. */
void store_end_moves(Store *store);

/* Runs several statements that have no parameters. */
void store_execute(Store *store, const char *sql);

/*
 * `sql` must be a literal. `types` has a letter for each parameter: i for an int64_t, t for text or
 * NULL, and c for a Content *, which fills four: file, size, checksum and bytes.
 */
sqlite3_stmt *store_query(Store *store, const char *sql, const char *types, ...);
bool store_next_row(Store *store, sqlite3_stmt *rows);

/* The first column of the first row, or 0. */
int64_t store_first_integer(Store *store, sqlite3_stmt *rows);

#define store_integer(store, ...) store_first_integer(store, store_query(store, __VA_ARGS__))
#define store_run(store, ...) ((void)store_next_row(store, store_query(store, __VA_ARGS__)))

/* Copies, or gives NULL. */
const char *column_text(sqlite3_stmt *row, int column, Arena *arena);

/* From four columns, as above. False if they contradict one another. */
bool column_content(sqlite3_stmt *row, int column, Arena *arena, Content *content);

/* Has the tenant's figures published after the commit. */
void store_note_change(Store *store, const char *tenant);

/* Has the files that the query names removed after the commit. */
void store_note_obsolete(Store *store, sqlite3_stmt *files);

/* The count of synced commits that the lock file has seen. */
int64_t store_read_commit_count(const Store *store);
