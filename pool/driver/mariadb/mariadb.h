/* A connection to MariaDB or MySQL, as the files of this folder share it. */
#pragma once

#include <mysql.h>

#include "pool/driver/catalog.h"
#include "pool/driver/mariadb/url.h"
#include "pool/driver/statement_cache.h"

typedef enum {
    WAIT_ANSWERED,
    WAIT_TIMED_OUT,
    WAIT_REPLY_LOST,
    WAIT_INTERRUPTED,
} WaitResult;

typedef struct {
    MYSQL_STMT *statement;
    uint64_t stamp; /* of its table at the time */
} MariadbPrepared;

typedef struct {
    Connection base;
    MYSQL *mysql;
    /* These are kept for the second connection that ends an abandoned statement. */
    Url *url;
    char *directory;
    MariadbSettings settings;
    bool is_mariadb;
    bool binds_arrays;
    bool logged_in;
    size_t max_packet;
    char *server;         /* its host name and port, by its own account */
    char *start;          /* differs after a restart */
    char *id;             /* by the server's account; a proxy may have told the library another */
    char *login_database; /* a reset restores neither of these */
    char *login_role;

    /* See scope.h. */
    size_t held_scope_size; /* of the commands at the head of `held` that set it */
    char *sent_scope;       /* those that the session has run; NULL if that is not known */
    bool scope_in_flight;
    bool has_left_database; /* a scope has replaced the login's */
    bool has_left_role;

    StatementCache *statements; /* of MariadbPrepared */
    bool unpreparable;          /* the last statement that failed to prepare can be run as text */
    Rows *foreign_keys;         /* of the schema in which a table was last described; or NULL */
    char *foreign_keys_schema;
    bool lacks_foreign_keys; /* there may be more than those, which point into that schema */
    guint fewest_to_reorder;
    GString *held;
    bool held_in_flight; /* sent, and its reply comes before that of the next statement */
    Timeouts timeouts;
    bool timeouts_known;
    bool waits_for_locks;
    bool in_transaction;
    bool in_snapshot;
    bool autocommit; /* as it will be once `held` has run */
    WaitResult last_wait;
    bool left_running; /* the server may still be at work on something that nobody waits for */
} Mariadb;

static inline Mariadb *mariadb_of(Connection *connection)
{
    return (Mariadb *)connection;
}
