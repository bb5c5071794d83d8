/*
 * The table that every engine fills in. All calls block, and a connection is used by one thread at
 * a time, though not always the same one.
 *
 * A driver classifies each error by SQLSTATE and vendor code:
 *   FAULT_BAD_VALUE, FAULT_CONSTRAINT  the row's own doing, a trigger's refusal included
 *   FAULT_DEADLOCK                     running the transaction again may succeed
 *   FAULT_TIMEOUT                      a statement, lock or connect timeout
 *   FAULT_UNAVAILABLE                  down, read-only, full, out of resources, login refused
 *   FAULT_UNKNOWN_DATABASE             from open, and when the server refuses a TenantScope
 *   FAULT_UNKNOWN_TABLE                from describe alone
 *   FAULT_SQL_ERROR                    everything else: syntax, privileges, missing objects
 */
#pragma once

#include <stdatomic.h>

#include "pool/driver/dialect.h"
#include "pool/driver/transfer.h"
#include "pool/driver/url.h"

/* How to reach a database. The strings are borrowed for the length of a call, and may be NULL. */
typedef struct {
    const char *url;
    const char *user; /* these override the URL's */
    const char *password;
    const char *password_file;
    const char *init_sql;
    const char *dialect;
    const char *odbc_driver;
    const char *kerberos_principal;
    const char *kerberos_keytab;
    const char *directory;     /* where a relative path in the URL starts; NULL: the current one */
    GTimeSpan connect_timeout; /* for login and init_sql together */
    GTimeSpan reply_check_interval; /* see lost_reply.h */
    bool must_exist;                /* never create a database file */
} Login;

/* What sets apart the tenants that share a connection. Any part may be NULL. See scope.h. */
typedef struct {
    const char *schema; /* the only one in which a name without a schema is looked for */
    const char *role;
    const char *setting; /* NAME=VALUE */
} TenantScope;

/* See relay.h. */
typedef struct RelayState RelayState;
typedef struct RelaySupport RelaySupport;

typedef enum {
    ISOLATION_READ_COMMITTED,
    ISOLATION_REPEATABLE_READ,
    ISOLATION_SERIALIZABLE,
} IsolationLevel;

/* The first member of each driver's own connection struct. */
typedef struct Connection {
    const Driver *driver;
    const Dialect *dialect;
    /* For a second connection to the same server; without init_sql. NULL during the login. */
    Login *login;
    const TenantScope *scope; /* of the tenant that has borrowed it, or NULL */
    RelayState *relay;        /* while a relay has its socket; then the driver may only ping */
    /*
     * The least that begin must give, or fail with FAULT_BAD_REQUEST. The borrower may raise it,
     * for its one transaction. That ends with the level in the session as it was.
     */
    IsolationLevel isolation;
    /* Set by the driver when only close is left to do: a lost socket, a read-only server. */
    bool broken;
    /* Set by whoever runs users' SQL, which may have changed the session. */
    bool dirty;
    /*
     * Set when only one more call of this borrower needs the session as it is: a commit, or a
     * snapshot's query. The driver may end the transaction with it, reset, and clear `dirty`.
     */
    bool is_ending;
    /* Set by whoever creates or alters a table in the open transaction, until that ends. */
    bool has_uncommitted_ddl;
    /* See storage_engines.h. */
    bool has_nontransactional_tables;
    bool holds_advisory_locks; /* see advisory_lock.h */
    size_t rows_since_replan;  /* counted by whoever sends them; see Dialect.replan */
    /* Monotonic, or 0. Past it the driver stops waiting, and fails with FAULT_TIMEOUT. */
    gint64 deadline;
    /* Set from any thread. The driver soon gives up its call, with FAULT_UNAVAILABLE. */
    atomic_bool interrupted;
} Connection;

/* Timeouts are enforced by the server; a driver gives up on a silent one a little later. */
typedef struct {
    GTimeSpan statement_timeout; /* or NO_LIMIT */
    GTimeSpan lock_timeout;      /* or NO_LIMIT; 0 does not wait */
} Timeouts;

typedef enum {
    TRANSACTION_WRITE,    /* sees what others commit, as far as Connection.isolation lets it */
    TRANSACTION_SNAPSHOT, /* sees one snapshot, and can change nothing, not even by DDL */
} TransactionMode;

typedef enum {
    SAVEPOINT_SET,
    SAVEPOINT_RELEASE,
    SAVEPOINT_UNDO, /* rolls back to it, and releases it too */
} SavepointStep;

typedef enum {
    ROLLBACK_COMPLETE,
    ROLLBACK_PARTIAL,        /* a table such as MyISAM's has kept rows */
    ROLLBACK_FOUND_BAD_ROWS, /* complete, but deferred rows had failed: see Bulk.may_defer */
} RollbackResult;

typedef struct {
    SavepointStep step;
    guint depth;           /* savepoints nest, and count from 1 */
    RollbackResult result; /* out, for SAVEPOINT_UNDO; starts zeroed */
} Savepoint;

typedef enum {
    BACKEND_WORKING, /* on a statement, or waiting for a lock */
    BACKEND_IDLE,    /* waiting for its client, or gone */
    BACKEND_UNKNOWN,
} BackendState;

/* `schema` and `catalog` are NULL for the connection's own. */
typedef struct {
    const char *catalog;
    const char *schema;
    const char *name;
} TableName;

typedef bool StampReader(Connection *connection, const Table *table, uint64_t *stamp,
                         Fault **fault);

/* A scope holds for every statement, and is sent with the first, in the same round trip. */
typedef struct {
    bool schema_is_database;
    bool stays_in_session; /* until the next scope replaces it, part for part */
    bool (*check)(const TenantScope *scope, Fault **fault);
    void (*change)(Connection *connection); /* Connection.scope is another, or NULL */
    bool (*verify)(Connection *connection, Fault **fault);
} ScopeSupport;

struct Driver {
    const char *name;
    const char *const *schemes;      /* URL prefixes such as "jdbc:mysql:", NULL-terminated */
    int default_port;                /* 0 for an engine that has no server */
    const ScopeSupport *scopes;      /* NULL if it takes no TenantScope */
    const RelaySupport *relays;      /* NULL unless it speaks PostgreSQL's protocol */
    const TransferSupport *transfer; /* optional */

    bool (*parse_url)(Url *url, const char *after_scheme, Fault **fault);
    /* Optional: true if it is certain, without connecting, that the engine has no transactions. */
    bool (*lacks_transactions)(const Login *login);

    /* `url` holds the user and password to use. The session speaks UTF-8, and is strict. */
    Connection *(*open)(const Url *url, const Login *login, gint64 deadline, Fault **fault);
    void (*close)(Connection *connection);
    bool (*ping)(Connection *connection, Fault **fault);
    /* Makes the session as open left it; false if only a new connection would be. */
    bool (*reset)(Connection *connection, Fault **fault);
    /* Optional, for lost_reply.h: these ask about, and end, the session of another connection. */
    BackendState (*inspect)(Connection *observer, const Connection *subject);
    void (*terminate)(Connection *observer, const Connection *subject);

    /*
     * A driver may hold back set_timeouts, begin and savepoint, and send them with whatever comes
     * next. Timeouts last until they are set again, whatever is rolled back.
     */
    bool (*set_timeouts)(Connection *connection, const Timeouts *timeouts, Fault **fault);
    bool (*begin)(Connection *connection, TransactionMode mode, Fault **fault);
    /* FAULT_COMMIT_UNKNOWN if it was sent and not answered; any other fault means rolled back. */
    bool (*commit)(Connection *connection, Fault **fault);
    /* Harmless outside a transaction. A connection that cannot roll back is broken. */
    RollbackResult (*rollback)(Connection *connection);
    bool (*savepoint)(Connection *connection, Savepoint *savepoint, Fault **fault);
    /* False once the server has ended it: by an error, a trigger, DDL or users' COMMIT. */
    bool (*in_transaction)(Connection *connection);

    /*
     * Each part of the name is taken exactly if that exists, else ignoring case; two such matches
     * are FAULT_BAD_REQUEST. Failing to find the table leaves a transaction usable.
     */
    Table *(*describe)(Connection *connection, const TableName *name, Fault **fault);
    /* The names of a schema's tables and views, in order; `place->name` is unused. */
    GPtrArray *(*list_tables)(Connection *connection, const TableName *place, Fault **fault);
    /* Optional: what follows the name in a CREATE TABLE that stores rows as this table does. */
    char *(*define_table)(Connection *connection, const Table *table, Fault **fault);
    /*
     * Optional, and much cheaper than describe: a number that differs from `table->stamp` if a new
     * description could differ in any way. Descriptions do not expire, so it must miss nothing.
     */
    StampReader *stamp;
    /* Optional: the same, after locking the table against DDL until the transaction ends. */
    StampReader *lock_and_stamp;
    /* Optional: checks what the stamp leaves out of the foreign keys to this table. */
    bool (*check_references)(Connection *connection, const Table *table, bool *unchanged,
                             Fault **fault);
    /* Optional: checks the stamp in the commit's round trip, and rolls back if it has changed. */
    bool (*commit_if_unchanged)(Connection *connection, const Table *table, Fault **fault);

    /* The plain path: one statement, its rows streamed. Outside a transaction it commits. */
    bool (*run)(Connection *connection, Call *call, Fault **fault);
    /* Optional: statements without parameters, separated by `;`, whose rows are dropped. */
    bool (*run_script)(Connection *connection, const char *sql, Fault **fault);

    /*
     * The rest is optional, and used only inside a transaction. Each either has the effect and the
     * counts of the plain path, or fails and leaves the caller to undo it. It may fail where the
     * plain path would not, since that has the last word on every record.
     */

    /* Runs the calls in order without waiting for each. `*done` counts those that succeeded. */
    bool (*pipeline)(Connection *connection, Call *calls, size_t count, size_t *done,
                     Fault **fault);
    /*
     * An upsert or insert_ignore as one statement, whose count is 0 exactly when the row was
     * skipped, so that it can be pipelined; NULL if this change has none.
     */
    Statement *(*native_upsert)(Connection *connection, const Change *change);

    /*
     * The caller offers only changes that return nothing and are not seen by triggers, to tables
     * without references to themselves. Except in inserts, the keys include one of the table's
     * Keys, are never NULL, and differ between any two rows. Their order matters only with
     * Bulk.in_order.
     */
    bool (*can_bulk)(Connection *connection, const Change *change);
    /*
     * Whether such a change, with Bulk.in_order, locks each row and checks it against the unique
     * indexes before the next. If NULL, any change keeps the order of locks, but not of checks.
     */
    bool (*bulk_can_keep_order)(Connection *connection, const Change *change);
    bool (*bulk)(Connection *connection, Bulk *bulk, Fault **fault);
    bool bulk_inserts_return; /* so the caller also offers inserts that return columns */
};
