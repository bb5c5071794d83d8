/* A connection through ODBC, as the files of this folder share it. */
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
    bool is_isolated;            /* the transaction has a stricter level than usual */
    SQLUINTEGER usual_isolation; /* then, in manual-commit mode, the one to go back to */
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

/* Before a call that may wait for the server, but has no statement to cancel. */
static inline void odbc_watch_call(Odbc *odbc)
{
    watchdog_arm(odbc->watchdog, NULL, odbc->base.deadline);
}

/* Ends any watch. The connection is broken if the watchdog hung up. */
static inline WatchResult odbc_stop_watch(Odbc *odbc)
{
    WatchResult result = watchdog_disarm(odbc->watchdog);

    odbc->base.broken |= result == WATCH_HUNG_UP || result == WATCH_REPLY_LOST;
    return result;
}
