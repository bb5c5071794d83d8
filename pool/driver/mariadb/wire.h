/*
 * A connection to MariaDB or MySQL, as the files of this folder share it, and the exchange of plain
 * SQL on it. Commands whose answer nobody needs at once are held back, and go out ahead of the
 * next.
 */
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
    MariadbSettings parameters;
    bool is_mariadb;
    bool binds_arrays;
    bool logged_in;
    size_t max_packet;
    char *server; /* its host name and port, by its own account */
    char *start;  /* differs after a restart */
    char *id;     /* by the server's account; a proxy may have told the library another */
    char *scope;  /* the database and role at login, which a reset does not restore */

    StatementCache *statements; /* of MariadbPrepared */
    bool unpreparable;          /* the last statement that failed to prepare can be run as text */
    Rows *foreign_keys;         /* of the schema in which a table was last described; or NULL */
    char *foreign_keys_schema;
    GString *held;
    bool held_in_flight; /* sent, and its answer comes before that of the next statement */
    Timeouts timeouts;
    bool timeouts_known;
    bool waits_for_locks;
    bool in_transaction;
    bool in_snapshot;
    bool autocommit; /* as it will be once `held` has run */
    WaitResult last_wait;
    bool left_running; /* the server may still be at work on something that nobody waits for */
} Mariadb;

/* Must precede any call of libmariadb that may wait. Fails if the session is of no more use. */
bool mariadb_enter(Mariadb *maria, Fault **fault);
Mariadb *mariadb_current(void);

/* For MARIADB_OPT_IO_WAIT: waits as long as the session that this thread last entered allows. */
int mariadb_wait(my_socket socket, my_bool for_reading, int library_timeout);

/* Cuts the line in the middle of an exchange. */
void mariadb_abandon(Mariadb *maria);

void mariadb_hold(Mariadb *maria, const char *format, ...) G_GNUC_PRINTF(2, 3);
void mariadb_hold_autocommit(Mariadb *maria, bool autocommit);

/*
 * Sends what is held as one script, which the server runs up to its first error. Every send needs
 * one receive, and other commands may be sent in between. `rows` may be NULL.
 */
bool mariadb_send(Mariadb *maria, Fault **fault);
bool mariadb_receive(Mariadb *maria, Rows *rows, Fault **fault);

/* Runs what is held, if anything, and then `sql`, if not NULL. */
bool mariadb_execute(Mariadb *maria, const char *sql, Fault **fault);

/* Likewise, and returns the rows of all of its results, with "" for NULL. */
Rows *mariadb_fetch(Mariadb *maria, const char *sql, Fault **fault);

/* The same, where each `?` stands for the next of the strings, which end with NULL. */
Rows *mariadb_query(Mariadb *maria, Fault **fault, const char *sql, ...) G_GNUC_NULL_TERMINATED;

/* Appends such a query to `text`. */
void mariadb_append_query(GString *text, const char *sql, ...) G_GNUC_NULL_TERMINATED;

/* Notes what the server's last answer says of the transaction. */
void mariadb_read_status(Mariadb *maria);

/* The same after an error, which says nothing of it: asks. */
void mariadb_ask_status(Mariadb *maria);
