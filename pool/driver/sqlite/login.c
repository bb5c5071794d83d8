/* Opens, resets and closes a connection. */
#include <errno.h>
#include <pthread.h>

#include "pool/driver/sqlite/sqlite.h"
#include "src/core/option.h"

enum {
    CACHED_STATEMENTS = 32,
};

const Dialect sqlite_dialect = {
    .name = "SQLite",
    .open_quote = '"',
    .close_quote = '"',
    .syntax = SYNTAX_BACKTICKS | SYNTAX_BRACKETS,
    .null_safe_equals = "IS",
    .default_row = "DEFAULT VALUES",
    .returning_steps = 1 << STEP_INSERT | 1 << STEP_UPDATE | 1 << STEP_DELETE,
    .has_savepoints = true,
    .has_one_writer = true,
    .has_transactions = true,
    .has_infinities = true,
    .doubles_lack_nan = true,
    .stores_any_value = true,
    .append_type = sqlite_append_type,
};

/* Counting memory would put one lock, shared by all connections, around every allocation. */
static void configure_library(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_initialize();
}

static void finalize(void *prepared, G_GNUC_UNUSED void *owner)
{
    sqlite3_finalize(prepared);
}

/*
 * The last connection to close moves the WAL into the file. Two that close at once each see the
 * other, and leave commits outside the file, so they take turns. This is not the writers' queue.
 */
static void close_in_turn(sqlite3 *db)
{
    g_autofree char *queue = g_strconcat("close ", sqlite3_db_filename(db, "main"), NULL);
    Turn *turn = turn_request(queue);

    while (!turn_wait(turn, G_TIME_SPAN_MINUTE))
        continue;
    sqlite3_close(db);
    turn_end(turn);
}

void sqlite_close(Connection *connection)
{
    Sqlite *sqlite = sqlite_of(connection);

    statement_cache_free(sqlite->statements);
    if (sqlite->db)
        close_in_turn(sqlite->db);
    g_clear_pointer(&sqlite->turn, turn_end);
    g_free(sqlite->journal_pragma);
    g_free(sqlite);
}

static bool open_file(Sqlite *sqlite, const Url *url, const Login *login, Fault **fault)
{
    const char *mode = sqlite_setting(url, "mode");
    sqlite->only_reads = g_str_equal(mode, "ro");
    int flags = SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE |
                (sqlite->only_reads ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) |
                (g_str_equal(mode, "rwc") && !login->must_exist ? SQLITE_OPEN_CREATE : 0);
    bool is_relative =
        !g_path_is_absolute(url->database) && !g_str_equal(url->database, ":memory:");
    g_autofree char *path = g_build_filename(
        is_relative && login->directory ? login->directory : "", url->database, NULL);

    if (sqlite3_open_v2(path, &sqlite->db, flags, NULL) == SQLITE_OK)
        return true;

    int cause = sqlite3_system_errno(sqlite->db);
    bool missing = cause == ENOENT || cause == ENOTDIR || cause == EISDIR;
    fault_set(fault, missing ? FAULT_UNKNOWN_DATABASE : FAULT_UNAVAILABLE, "%s",
              cause ? g_strerror(cause) : sqlite3_errmsg(sqlite->db));
    g_clear_pointer(&sqlite->db, sqlite3_close);
    return false;
}

static bool start_session(Sqlite *sqlite, const Url *url, Fault **fault)
{
    g_autofree char *pragmas =
        g_strdup_printf("PRAGMA foreign_keys = %s; PRAGMA synchronous = %s; PRAGMA cache_size = %s;"
                        "PRAGMA journal_size_limit = 16777216",
                        sqlite_setting(url, "foreign_keys"), sqlite_setting(url, "synchronous"),
                        sqlite_setting(url, "cache_size"));

    sqlite->journal_pragma =
        g_strconcat("PRAGMA journal_mode = ", sqlite_setting(url, "journal_mode"), NULL);
    sqlite_install_guard(sqlite);
    sqlite_install_timeouts(sqlite);
    if (sqlite_run_own(sqlite, pragmas, fault))
        return true;
    if (fault && sqlite3_errcode(sqlite->db) == SQLITE_NOTADB)
        (*fault)->code = FAULT_UNKNOWN_DATABASE;
    return false;
}

Connection *sqlite_open(const Url *url, const Login *login, gint64 deadline, Fault **fault)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    Sqlite *sqlite = g_new0(Sqlite, 1);

    pthread_once(&once, configure_library);
    sqlite->base =
        (Connection){ .driver = url->driver, .dialect = &sqlite_dialect, .deadline = deadline };
    sqlite->timeouts = (Timeouts){ NO_LIMIT, NO_LIMIT };
    sqlite->statements = statement_cache_new(CACHED_STATEMENTS, finalize, NULL);
    if (open_file(sqlite, url, login, fault) && start_session(sqlite, url, fault))
        return &sqlite->base;

    fault_prefix(fault, "cannot open %s: ", url->database);
    sqlite_close(&sqlite->base);
    return NULL;
}

/* Nothing puts PRAGMAs back as they were, and a new connection costs little. */
bool sqlite_reset(Connection *connection, Fault **fault)
{
    return !sqlite_of(connection)->session_changed ||
           fault_set(fault, FAULT_UNAVAILABLE, "SQL has changed the session");
}
