#include "src/queue/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    COMMIT_COUNT_SIZE = 20,
    /* Taking entries out needs room too, so the lock file holds some for when the disk is full. */
    RESERVE_SIZE = 4 * 1024 * 1024,
};

static void note_error(Store *store)
{
    int code = sqlite3_extended_errcode(store->db);
    const char *cause = sqlite3_errmsg(store->db);
    Fault **fault = &store->fault;

    if (*fault)
        return;
    if ((code & 0xff) == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        fault_set(fault, FAULT_QUEUE_DAMAGED, "the queue's database is damaged: %s", cause);
    else if (code == SQLITE_IOERR_FSYNC)
        fault_set(fault, FAULT_COMMIT_UNKNOWN, "the queue's disk did not confirm a write");
    else if (code == SQLITE_FULL || code == SQLITE_IOERR_WRITE)
        content_fail_to_write(ENOSPC, cause, fault);
    else
        fault_set(fault, FAULT_UNAVAILABLE, "the queue's database failed: %s", cause);
}

void store_execute(Store *store, const char *sql)
{
    if (!store->fault && sqlite3_exec(store->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        note_error(store);
}

static sqlite3_stmt *prepare(Store *store, const char *sql)
{
    sqlite3_stmt *statement = g_hash_table_lookup(store->statements, sql);

    if (statement)
        sqlite3_reset(statement);
    else if (sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL))
        note_error(store);
    else
        g_hash_table_insert(store->statements, (char *)sql, statement);
    return statement;
}

static int bind_content(sqlite3_stmt *statement, int index, const Content *content)
{
    sqlite3_bind_text(statement, index++, content->file, -1, SQLITE_STATIC);
    sqlite3_bind_int64(statement, index++, content->size);
    sqlite3_bind_int64(statement, index++, content->checksum);
    sqlite3_bind_blob(statement, index++, content->bytes, (int)(content->bytes ? content->size : 0),
                      SQLITE_STATIC);
    return index;
}

sqlite3_stmt *store_query(Store *store, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = store->fault ? NULL : prepare(store, sql);
    va_list values;

    va_start(values, types);
    for (int index = 1; statement && *types; types++) {
        if (*types == 'i')
            sqlite3_bind_int64(statement, index++, va_arg(values, int64_t));
        else if (*types == 't')
            sqlite3_bind_text(statement, index++, va_arg(values, const char *), -1, SQLITE_STATIC);
        else
            index = bind_content(statement, index, va_arg(values, const Content *));
    }
    va_end(values);
    return statement;
}

bool store_next_row(Store *store, sqlite3_stmt *rows)
{
    if (store->fault)
        return false;
    int status = sqlite3_step(rows);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        note_error(store);
    return status == SQLITE_ROW;
}

int64_t store_first_integer(Store *store, sqlite3_stmt *rows)
{
    int64_t number = store_next_row(store, rows) ? sqlite3_column_int64(rows, 0) : 0;
    sqlite3_reset(rows);
    return number;
}

const char *column_text(sqlite3_stmt *row, int column, Arena *arena)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? arena_copy(arena, span_of(text)).data : NULL;
}

bool column_content(sqlite3_stmt *row, int column, Arena *arena, Content *content)
{
    Span bytes = { sqlite3_column_blob(row, column + 3) };
    bytes.size = (size_t)sqlite3_column_bytes(row, column + 3);

    *content = (Content){
        .bytes = bytes.data ? arena_copy(arena, bytes).data : NULL,
        .file = column_text(row, column, arena),
        .size = sqlite3_column_int64(row, column + 1),
        .checksum = (uint32_t)sqlite3_column_int64(row, column + 2),
    };
    if (content->file || content->size == (int64_t)bytes.size)
        return true;
    content->size = (int64_t)bytes.size;
    return false;
}

void store_note_change(Store *store, const char *tenant)
{
    if (tenant && !g_hash_table_contains(store->changed_tenants, tenant))
        g_hash_table_add(store->changed_tenants, g_strdup(tenant));
}

void store_note_obsolete(Store *store, sqlite3_stmt *files)
{
    while (store_next_row(store, files)) {
        const char *file = (const char *)sqlite3_column_text(files, 0);
        if (file)
            g_ptr_array_add(store->obsolete_files, g_strdup(file));
    }
}

int64_t store_read_commit_count(const Store *store)
{
    char text[COMMIT_COUNT_SIZE + 1] = "";
    return pread(store->lock_file, text, COMMIT_COUNT_SIZE, 0) > 0 ? g_ascii_strtoll(text, NULL, 10)
                                                                   : 0;
}

/*
 * SQLite takes a bad frame for the end of its log, and silently drops all commits after it. This
 * count shows that. It is written after the fsync, so a power cut can only leave it behind.
 */
static void write_commit_count(const Store *store)
{
    char text[COMMIT_COUNT_SIZE + 1];
    g_snprintf(text, sizeof text, "%019" PRId64 "\n", store->commits);
    if (pwrite(store->lock_file, text, COMMIT_COUNT_SIZE, 0) < 0)
        g_debug("cannot write to the queue's lock file: %s", g_strerror(errno));
}

static bool take_reserve(Store *store, Fault **fault)
{
    int error = store->has_reserve ? 0 : posix_fallocate(store->lock_file, 0, RESERVE_SIZE);
    store->has_reserve = !error;
    return !error || content_fail_to_write(error, g_strerror(error), fault);
}

/* After a checkpoint, the log is written over from its start and need not grow. */
static void make_room(Store *store)
{
    if (ftruncate(store->lock_file, COMMIT_COUNT_SIZE) == 0)
        store->has_reserve = false;
    sqlite3_wal_checkpoint(store->db, NULL);
}

static void figures_update_free(void *data)
{
    FiguresUpdate *update = data;
    g_free(update->tenant);
    g_free(update);
}

static FiguresUpdate *read_figures(Store *store, const char *tenant)
{
    FiguresUpdate *update = g_new(FiguresUpdate, 1);
    sqlite3_stmt *rows = store_query(
        store,
        "SELECT pending, failed, with_rejects, bytes, (SELECT accepted_at FROM entries AS e"
        " WHERE e.id > (s.id << 32) + settled AND e.id <= (s.id << 32) + accepted"
        " AND envelope NOT NULL ORDER BY e.id LIMIT 1) FROM series AS s"
        " WHERE tenant = ? AND pending + failed + with_rejects > 0 ORDER BY id",
        "t", tenant);

    *update = (FiguresUpdate){ g_strdup(tenant) };
    for (QueueFigures *sum = &update->figures; store_next_row(store, rows);) {
        sum->pending += sqlite3_column_int64(rows, 0);
        sum->failed += sqlite3_column_int64(rows, 1);
        sum->with_rejects += sqlite3_column_int64(rows, 2);
        sum->bytes += sqlite3_column_int64(rows, 3);
        if (!sum->oldest)
            sum->oldest = sqlite3_column_int64(rows, 4);
    }
    return update;
}

static void reset_statements(const Store *store)
{
    for (sqlite3_stmt *each = NULL; (each = sqlite3_next_stmt(store->db, each));) {
        if (sqlite3_stmt_busy(each))
            sqlite3_reset(each);
    }
}

static void set_syncing(Store *store, bool syncs)
{
    if (syncs != store->syncs)
        store_execute(store, syncs ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    if (!store->fault)
        store->syncs = syncs;
}

static void try_transaction(Store *store, StoreAccess access, StoreStep *step, void *data)
{
    g_autoptr(GPtrArray) updates = g_ptr_array_new_with_free_func(figures_update_free);
    bool is_synced = access >= STORE_SYNCED;
    GHashTableIter each;

    g_ptr_array_set_size(store->obsolete_files, 0);
    if (access != STORE_READ)
        set_syncing(store, is_synced);
    store_run(store, "BEGIN", "");
    step(store, data);
    g_hash_table_iter_init(&each, store->changed_tenants);
    for (void *tenant; g_hash_table_iter_next(&each, &tenant, NULL);
         g_hash_table_iter_remove(&each))
        g_ptr_array_add(updates, read_figures(store, tenant));
    if (is_synced)
        store_run(store, "UPDATE store SET commits = ?", "i", store->commits + 1);
    reset_statements(store);
    store_run(store, "COMMIT", "");

    if (store->fault) {
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
        return;
    }
    if (is_synced) {
        store->commits++;
        write_commit_count(store);
    }
    while (updates->len > 0)
        g_async_queue_push(store->figures, g_ptr_array_steal_index_fast(updates, 0));
}

static void run_transaction(Store *store, StoreAccess access, StoreStep *step, void *data)
{
    if (access != STORE_GROW || take_reserve(store, &store->fault))
        try_transaction(store, access, step, data);
    if (store->fault && store->fault->code == FAULT_QUEUE_FULL && access != STORE_GROW) {
        fault_clear(&store->fault);
        make_room(store);
        try_transaction(store, access, step, data);
    }
}

typedef struct {
    char *tenant;
    char *from;
    char *to;
} SeriesMove;

static void series_move_free(void *data)
{
    SeriesMove *move = data;

    g_free(move->tenant);
    g_free(move->from);
    g_free(move->to);
    g_free(move);
}

void store_note_move(Store *store, const char *tenant, const char *from, const char *to)
{
    SeriesMove *move = g_new(SeriesMove, 1);

    *move = (SeriesMove){ g_strdup(tenant), g_strdup(from), g_strdup(to) };
    g_async_queue_push(store->moves, move);
}

static void move_series(Store *store, void *data)
{
    const GPtrArray *moves = data;

    for (guint i = 0; i < moves->len; i++) {
        const SeriesMove *move = moves->pdata[i];
        store_run(store,
                  "UPDATE series SET place = ?, has_moved = 1"
                  " WHERE tenant = ? AND place = coalesce(?, place)",
                  "ttt", move->to, move->tenant, move->from);
    }
}

static void save_moves(Store *store)
{
    if (g_async_queue_length(store->moves) <= 0)
        return;
    g_autoptr(GPtrArray) moves = g_ptr_array_new_with_free_func(series_move_free);

    for (void *move; (move = g_async_queue_try_pop(store->moves));)
        g_ptr_array_add(moves, move);
    run_transaction(store, STORE_SYNCED, move_series, moves);
    while (store->fault && moves->len > 0)
        g_async_queue_push_front(store->moves, g_ptr_array_steal_index(moves, moves->len - 1));
}

bool store_transact(Store *store, StoreAccess access, StoreStep *step, void *data, Fault **fault)
{
    g_autoptr(GPtrArray) obsolete_files = g_ptr_array_new_with_free_func(g_free);

    g_mutex_lock(&store->mutex);
    store->obsolete_files = obsolete_files;
    save_moves(store);
    if (!store->fault && step)
        run_transaction(store, access, step, data);
    Fault *failure = g_steal_pointer(&store->fault);
    store->obsolete_files = NULL;
    g_mutex_unlock(&store->mutex);

    if (failure)
        return fault_pass(fault, failure);
    for (guint i = 0; i < obsolete_files->len; i++)
        content_remove(store->content_directory, obsolete_files->pdata[i]);
    return true;
}

void store_end_moves(Store *store)
{
    if (g_async_queue_length(store->moves) > 0)
        store_transact(store, STORE_READ, NULL, NULL, NULL);
    for (void *move; (move = g_async_queue_try_pop(store->moves));)
        series_move_free(move);
    g_async_queue_unref(store->moves);
}

bool store_next_figures(Store *store, char **tenant, QueueFigures *figures)
{
    g_autofree FiguresUpdate *update = g_async_queue_try_pop(store->figures);
    if (!update)
        return false;
    *tenant = update->tenant;
    *figures = update->figures;
    return true;
}
