/* Opens the queue's directory, after checking that it is whole and that nobody else has it. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/queue/store/rows.h"

#define APPLICATION_ID 1347638353 /* PSTQ */
#define STORE_FORMAT 1

static const char SCHEMA[] =
    "CREATE TABLE store (commits INTEGER NOT NULL);"
    "INSERT INTO store VALUES (0);"
    "CREATE TABLE series (id INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT NOT NULL UNIQUE,"
    " tenant TEXT NOT NULL, accepted INTEGER NOT NULL, settled INTEGER NOT NULL,"
    " position INTEGER NOT NULL, pending INTEGER NOT NULL, failed INTEGER NOT NULL,"
    " with_rejects INTEGER NOT NULL, bytes INTEGER NOT NULL, place TEXT NOT NULL,"
    " has_moved INTEGER NOT NULL);"
    "CREATE INDEX series_by_tenant ON series (tenant);"
    "CREATE TABLE envelopes (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL UNIQUE,"
    " checksum INTEGER NOT NULL);"
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, envelope INTEGER, accepted_at INTEGER,"
    " key TEXT, was_tried INTEGER, head_checksum INTEGER,"
    " file TEXT, size INTEGER, checksum INTEGER, bytes BLOB);"
    "CREATE TABLE files (name TEXT PRIMARY KEY, entry INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE INDEX files_by_entry ON files (entry);"
    "CREATE TABLE keys (entry INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,"
    " digest TEXT NOT NULL, as_sent TEXT NOT NULL);"
    "CREATE TABLE kept (entry INTEGER PRIMARY KEY, has_failed INTEGER NOT NULL, client TEXT,"
    " reply TEXT NOT NULL, file TEXT, size INTEGER, checksum INTEGER, bytes BLOB);"
    "CREATE TABLE receipts (serial INTEGER PRIMARY KEY, first INTEGER NOT NULL,"
    " last INTEGER NOT NULL UNIQUE, made_at INTEGER NOT NULL, state TEXT NOT NULL, client TEXT,"
    " reply TEXT, retried_as TEXT);"
    "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) ";"
                                                           "PRAGMA user_version = " G_STRINGIFY(
                                                               STORE_FORMAT);

static bool fail_at(const char *path, Fault **fault)
{
    return fault_set(fault, FAULT_BAD_CONFIG, "%s: %s", path, g_strerror(errno));
}

static int open_private_file(const char *path)
{
    int descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    /* Kubernetes opens a volume's files to its group at every mount. */
    if (descriptor >= 0)
        fchmod(descriptor, 0600);
    return descriptor;
}

static bool lock_directory(Store *store, const char *directory, Fault **fault)
{
    g_autofree char *path = g_build_filename(directory, "lock", NULL);

    if (g_mkdir_with_parents(store->content_directory, 0700) != 0)
        return fail_at(store->content_directory, fault);
    chmod(store->content_directory, 0700);
    if ((store->lock_file = open_private_file(path)) < 0)
        return fail_at(path, fault);
    if (flock(store->lock_file, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return fail_at(path, fault);
    fault_set(fault, FAULT_BAD_CONFIG, "another daemon has it open");
    return fault_hint(fault, "give each daemon a queue_dir of its own");
}

/* A file is only as safe as its name, and the directory may be new too. */
static void sync_directories(const char *directory)
{
    g_autofree char *parent = g_build_filename(directory, "..", NULL);
    const char *paths[] = { directory, parent };

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        int descriptor = open(paths[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (descriptor >= 0) {
            fsync(descriptor);
            close(descriptor);
        }
    }
}

static bool open_database(Store *store, const char *directory, Fault **fault)
{
    g_autofree char *path = g_build_filename(directory, "queue.db", NULL);
    g_autofree char *log_path = g_strconcat(path, "-wal", NULL);
    int descriptor = open_private_file(path);

    if (descriptor < 0)
        return fail_at(path, fault);
    close(descriptor);
    chmod(log_path, 0600);
    sync_directories(directory);
    /* This is the process's first use of SQLite, and the driver could not set it afterwards. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    if (sqlite3_open_v2(path, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
        return fault_set(fault, FAULT_BAD_CONFIG, "%s: %s", path, sqlite3_errmsg(store->db));
    store_execute(store, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA secure_delete = OFF;"
                         "PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY;"
                         "PRAGMA journal_size_limit = 8388608; PRAGMA synchronous = FULL");
    store->syncs = true;
    return true;
}

/* True if the database is yet to be made. */
static bool check_format(Store *store)
{
    int64_t application = store_integer(store, "PRAGMA application_id", "");
    int64_t format = store_integer(store, "PRAGMA user_version", "");

    if (store_integer(store, "SELECT count(*) FROM sqlite_schema", "") == 0)
        return true;
    if (application != APPLICATION_ID)
        fault_set(&store->fault, FAULT_BAD_CONFIG, "queue.db is another program's database");
    else if (format > STORE_FORMAT)
        fault_set(&store->fault, FAULT_BAD_CONFIG,
                  "it is of format %" PRId64 ", which needs a newer Penstock", format);
    return false;
}

static void check_commit_count(Store *store)
{
    int64_t missing = store_read_commit_count(store) - store->commits;

    if (missing <= 0 || store->fault)
        return;
    fault_set(&store->fault, FAULT_QUEUE_DAMAGED,
              "it is damaged: the last %" PRId64 " of its commits are missing", missing);
    fault_hint(&store->fault, "to go on without the requests in them, delete the file named lock");
}

/* A crash may come between writing a file and entering it, or the reverse. */
static void remove_stray_files(Store *store)
{
    g_autoptr(GDir) files = g_dir_open(store->content_directory, 0, NULL);

    for (const char *name; files && (name = g_dir_read_name(files));) {
        if (!store_integer(store, "SELECT 1 FROM files WHERE name = ?", "t", name))
            g_ptr_array_add(store->obsolete_files, g_strdup(name));
    }
}

/* A series has no checksum, and a wrong or missing one would hide its entries. */
static void check_series(Store *store)
{
    static const char HIDES_ENTRIES[] =
        "SELECT s.id IS NULL OR last > (s.id << 32) + accepted"
        " OR (pending <= 0 AND last > (s.id << 32) + settled)"
        " OR (SELECT id NOT IN (SELECT entry FROM kept) FROM entries"
        " WHERE id BETWEEN s.id << 32 AND (s.id << 32) + settled ORDER BY id DESC)"
        " FROM (SELECT ? AS last) LEFT JOIN series AS s ON s.id = last >> 32";

    for (int64_t last = INT64_MAX;
         (last = store_integer(store, "SELECT max(id) FROM entries WHERE id < ?", "i", last));
         last = entry_row_id(entry_series(last), 0)) {
        if (store_integer(store, HIDES_ENTRIES, "i", last))
            fault_set(&store->fault, FAULT_QUEUE_DAMAGED,
                      "it is damaged: row %" PRId64 " of table series does not match its entries",
                      entry_series(last));
    }
}

static void load(Store *store, void *unused G_GNUC_UNUSED)
{
    store->last_old_series = store_integer(store, "SELECT max(id) FROM series", "");
    check_series(store);
    remove_stray_files(store);
    sqlite3_stmt *tenants = store_query(
        store, "SELECT tenant FROM series WHERE pending + failed + with_rejects > 0", "");
    while (store_next_row(store, tenants))
        store_note_change(store, (const char *)sqlite3_column_text(tenants, 0));
}

static bool prepare_database(Store *store, Fault **fault)
{
    bool is_new = check_format(store);

    store->commits = is_new ? 0 : store_integer(store, "SELECT commits FROM store", "");
    check_commit_count(store);
    if (is_new)
        store_execute(store, "PRAGMA auto_vacuum = INCREMENTAL");
    store_execute(store, "PRAGMA journal_mode = WAL");
    if (is_new) {
        store_execute(store, "BEGIN");
        store_execute(store, SCHEMA);
        store_execute(store, "COMMIT");
    }
    if (store->fault)
        return fault_pass(fault, g_steal_pointer(&store->fault));
    return store_transact(store, STORE_READ, load, NULL, fault);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

Store *store_open(const char *directory, Fault **fault)
{
    Store *store = g_new(Store, 1);

    *store = (Store){
        .content_directory = g_build_filename(directory, "contents", NULL),
        .figures = g_async_queue_new(),
        .moves = g_async_queue_new(),
        .statements = g_hash_table_new_full(NULL, NULL, NULL, finalize),
        .lock_file = -1,
        .runs = g_ptr_array_new(),
        .changed_tenants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_mutex_init(&store->mutex);
    if (lock_directory(store, directory, fault) && open_database(store, directory, fault) &&
        prepare_database(store, fault))
        return store;

    fault_prefix(fault, "cannot open the queue in %s: ", directory);
    /* Leaves a damaged log as it was found. */
    if (store->db)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    store_close(store);
    return NULL;
}

void store_close(Store *store)
{
    QueueFigures figures;

    store_end_moves(store);
    for (char *tenant; store_next_figures(store, &tenant, &figures);)
        g_free(tenant);
    g_async_queue_unref(store->figures);
    g_hash_table_unref(store->statements);
    sqlite3_close(store->db);
    if (store->lock_file >= 0)
        close(store->lock_file);
    g_ptr_array_unref(store->runs);
    g_hash_table_unref(store->changed_tenants);
    g_mutex_clear(&store->mutex);
    g_free(store->content_directory);
    g_free(store);
}

const char *store_content_directory(const Store *store)
{
    return store->content_directory;
}
