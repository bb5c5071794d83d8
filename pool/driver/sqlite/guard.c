/* Keeps SQL inside its own file, and notes when it changes the session. */
#include "pool/driver/sql_lexer.h"
#include "pool/driver/sqlite/sqlite.h"

/* These reach other directories, the whole process, or past SQLite's own checks. */
static const char FORBIDDEN_PRAGMAS[] = "data_store_directory hard_heap_limit schema_version "
                                        "soft_heap_limit temp_store_directory writable_schema";

/* The argument of these says what to look at; that of any other is a new setting. */
static const char REPORTING_PRAGMAS[] =
    "foreign_key_check foreign_key_list index_info index_list index_xinfo integrity_check "
    "quick_check table_info table_list table_xinfo";

static const char FORBIDDEN_FUNCTIONS[] = "fts3_tokenizer load_extension";

static int deny(Sqlite *sqlite, const char *refusal)
{
    sqlite->running.refusal = refusal;
    return SQLITE_DENY;
}

/* Only users' SQL counts: what init_sql does is the state to return to. */
static void note_change(Sqlite *sqlite)
{
    sqlite->session_changed |= sqlite->base.dirty;
}

static int authorize_pragma(Sqlite *sqlite, const char *name, const char *argument)
{
    if (!argument || sqlite->running.uninterruptible ||
        word_is_among(span_of(name), REPORTING_PRAGMAS))
        return SQLITE_OK;
    if (word_is_among(span_of(name), FORBIDDEN_PRAGMAS))
        return deny(sqlite, "this PRAGMA cannot be set through Penstock");
    if (sqlite->in_snapshot)
        return deny(sqlite, "a query is read-only, and cannot set a PRAGMA");
    if (g_ascii_strcasecmp(name, "journal_mode") == 0)
        g_clear_pointer(&sqlite->journal_pragma, g_free);
    note_change(sqlite);
    return SQLITE_OK;
}

static int authorize(void *data, int action, const char *first, const char *second,
                     const char *schema, G_GNUC_UNUSED const char *trigger)
{
    Sqlite *sqlite = data;

    switch (action) {
    case SQLITE_PRAGMA:
        return authorize_pragma(sqlite, first, second);
    case SQLITE_FUNCTION:
        return word_is_among(span_of(second), FORBIDDEN_FUNCTIONS)
                   ? deny(sqlite, "SQL cannot load code")
                   : SQLITE_OK;
    case SQLITE_ATTACH:
        /* VACUUM attaches its target, which without INTO is a nameless temporary file. */
        if (!first || *first)
            return deny(sqlite, "SQL cannot reach other files, by ATTACH or by VACUUM INTO");
        note_change(sqlite);
        return SQLITE_OK;
    case SQLITE_INSERT:
        /* Whatever is created in the temporary schema is first inserted into its catalog. */
        if (g_strcmp0(schema, "temp") == 0)
            note_change(sqlite);
        return SQLITE_OK;
    default:
        return SQLITE_OK;
    }
}

void sqlite_install_guard(Sqlite *sqlite)
{
    sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    /* Or a misspelt "column" would be taken for a string. */
    sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_DQS_DDL, 0, NULL);
    sqlite3_set_authorizer(sqlite->db, authorize, sqlite);
}
