/* What the files of the ODBC driver share. */
#pragma once

#include "pool/driver/catalog.h"
#include "pool/driver/odbc/api.h"
#include "pool/driver/odbc/profile/profile.h"
#include "pool/driver/odbc/watchdog.h"
#include "pool/driver/statement_cache.h"

typedef enum {
    STATE_IDLE, /* each statement commits */
    STATE_OPEN,
    STATE_FAILED, /* a statement failed, and only a rollback shows what is left */
} OdbcState;

/* The ways in which an ODBC driver falls short of the standard. */
typedef enum {
    QUIRK_NARROW = 1 << 0,          /* it has no calls in UTF-16, and takes UTF-8 */
    QUIRK_NEVER_UNESCAPES = 1 << 1, /* a value in braces ends at "};", and }} is two braces */
    QUIRK_CANCELS_ALL = 1 << 2,     /* SQLCancel stops any statement, and frees the one named */
    QUIRK_KEEPS_LENGTHS = 1 << 3,   /* it reads a binary parameter's length only when it is bound */
    QUIRK_MODERN_DATES = 1 << 4,    /* it miscounts the days before 1601 */
    QUIRK_NEVER_CASTS = 1 << 5,     /* it must be told where text stands for an integer */
    QUIRK_WIDE_STOPS_AT_NUL = 1 << 6, /* in a result; as bytes, its text is whole and in UTF-8 */
    QUIRK_ON_LIBPQ = 1 << 7,          /* it cannot tell a pooler from the server: see pooler.c */
} Quirk;

typedef struct {
    Connection base;
    Profile profile; /* a copy, completed with what the ODBC driver tells of itself */
    GStringChunk *strings;
    SQLHENV environment;
    SQLHDBC handle;
    bool wide;
    Quirk quirks;
    bool connected;
    Watchdog *watchdog;
    WatchResult last_watch; /* of the last statement or commit */
    SQLHSTMT decoy;         /* an idle statement to cancel in place of the running one, or NULL */
    StatementCache *statements;

    const char *own_catalog; /* these are NULL where the engine has no such level */
    const char *own_schema;
    bool knows_own_schema; /* false once SQL may have changed those two */
    bool has_schemas;
    const char *pattern_escape;

    const char *server; /* tells it from its replicas; NULL if the profile cannot */
    uint64_t session_id;

    Timeouts timeouts;
    int lock_timeout_sent; /* in the profile's units; -1 if unknown */
    OdbcState state;
    bool in_snapshot;
    bool session_changed;
    bool takes_arrays;
    bool arrays_paused; /* while a bad row is looked for, which an array would hide */
} Odbc;

static inline Odbc *odbc_of(Connection *connection)
{
    return (Odbc *)connection;
}

/* Type.native holds ODBC's code for the type and, for text in a code page, that page. */
static inline SQLSMALLINT native_sql_type(const Type *type)
{
    return (SQLSMALLINT)(type->native & 0xFFFF);
}

static inline guint native_code_page(const Type *type)
{
    return type->native >> 16;
}

/* pooler.c. The login must give the attribute this value, for the second call to see a pooler. */
#define LIBPQ_OPTIONS "pqopt"
char *pooler_libpq_options(const Url *url);
bool pooler_adapt(Odbc *odbc, const Url *url, const Login *login, Fault **fault);

/* url.c, url_sqlserver.c: the URL's parameters become ODBC attributes. */
extern const char *const odbc_schemes[];
bool odbc_parse_url(Url *url, const char *after_scheme, Fault **fault);
bool odbc_parse_sqlserver_url(Url *url, const char *after_scheme, Fault **fault);

/* freetds_conf.c: fails unless FreeTDS will verify the server of that section. */
bool freetds_check_ca_file(const char *section, Fault **fault);

/* driver.c: brings own_catalog and own_schema up to date. */
bool odbc_read_own_schema(Odbc *odbc, Fault **fault);

/* login.c */
bool odbc_log_in(Odbc *odbc, const Url *url, const Login *login, Fault **fault);

/* errors.c: each returns false. `writes_rows` says that records may be to blame. */
bool odbc_fail(Odbc *odbc, SQLSMALLINT type, SQLHANDLE handle, bool writes_rows, Fault **fault);
bool odbc_fail_stopped(Odbc *odbc, Fault **fault);
/* For SQL_SUCCESS_WITH_INFO: false if a value was cut short, or a row of an array failed. */
bool odbc_check_warnings(Odbc *odbc, SQLHSTMT statement, bool is_array, Fault **fault);

/* session.c */
bool odbc_identify_session(Odbc *odbc, Fault **fault);
BackendState odbc_inspect(Connection *observer, const Connection *subject);
void odbc_terminate(Connection *observer, const Connection *subject);

/* run.c */
/* Before a call that may wait for the server, but has no statement to cancel. */
void odbc_watch_call(Odbc *odbc);
/* Ends any watch. The connection is broken if the watchdog hung up. */
WatchResult odbc_stop_watch(Odbc *odbc);
void odbc_release_prepared(void *data, void *odbc);
bool odbc_execute(Odbc *odbc, Call *call, Fault **fault);
bool odbc_pipeline(Connection *connection, Call *calls, size_t count, size_t *done, Fault **fault);
/* The driver's own statements, which run whatever the state of the transaction. */
bool odbc_run_own(Odbc *odbc, Script script, Fault **fault);
Rows *odbc_query(Odbc *odbc, const char *sql, const Cell *cells, guint count, Fault **fault);
Rows *odbc_list(Odbc *odbc, CatalogFunction listing, const TableName *name, Fault **fault);

/* results.c: reads every result of a statement that has run, and sets `call->count`. */
bool odbc_read_results(Odbc *odbc, SQLHSTMT statement, SQLRETURN executed, Call *call,
                       bool is_array, Fault **fault);

/* gate.c */
bool odbc_run(Connection *connection, Call *call, Fault **fault);

/* transaction.c */
bool odbc_refuse_after_failure(Fault **fault);
bool odbc_set_timeouts(Connection *connection, const Timeouts *timeouts, Fault **fault);
bool odbc_begin(Connection *connection, TransactionMode mode, Fault **fault);
bool odbc_commit(Connection *connection, Fault **fault);
void odbc_rollback(Connection *connection);
bool odbc_savepoint(Connection *connection, SavepointStep step, guint depth, Fault **fault);
bool odbc_in_transaction(Connection *connection);

/* types.c */
typedef struct {
    SQLSMALLINT code;
    const char *name;
    int64_t size;
    int digits;
    guint code_page;
} TypeFacts;

void odbc_make_type(const Profile *profile, const TypeFacts *facts, Type *type);

/* catalog.c: a table with only its names and is_view. */
Table *odbc_find_table(Odbc *odbc, const TableName *name, Fault **fault);
GPtrArray *odbc_list_tables(Connection *connection, const TableName *given, Fault **fault);
/* The rows about exactly this table, though its name may hold `_` and `%`. */
Rows *odbc_list_for(Odbc *odbc, CatalogFunction listing, const Table *table, Fault **fault);

/* describe.c */
Table *odbc_describe(Connection *connection, const TableName *name, Fault **fault);

/* merge.c: NULL if the engine has no MERGE for this change. */
char *odbc_merge_sql(const Profile *profile, const Change *change, size_t rows);

/* bulk.c */
Statement *odbc_native_upsert(Connection *connection, const Change *change);
bool odbc_can_bulk(Connection *connection, const Change *change);
bool odbc_bulk(Connection *connection, Bulk *bulk, Fault **fault);
