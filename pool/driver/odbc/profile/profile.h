/* What ODBC does not tell of an engine, as a table. A field that is left out is not used.
 */
#pragma once

#include "pool/driver/dialect.h"

/* Statements with `;` between them, which are sent one by one. */
typedef const char *SqlScript;

/* A type that ODBC's code for it does not describe well. Lists end with no name. */
typedef struct {
    const char *name;
    TypeKind kind;
    int bits; /* integers and floats */
    bool is_unsigned;
    TimeGrain grain;
} KnownType;

typedef enum {
    DDL_BOOLEAN,
    DDL_INTEGER, /* of 32 bits */
    DDL_BIGINT,
    DDL_DECIMAL,
    DDL_ANY_DECIMAL,
    DDL_DOUBLE,
    DDL_VARCHAR,
    DDL_KEY_VARCHAR, /* which tells case apart */
    DDL_TEXT,
    DDL_VARBINARY,
    DDL_BLOB,
    DDL_DATE,
    DDL_TIME,
    DDL_TIMESTAMP,
    DDL_INSTANT,
    DDL_UUID,
    DDL_JSON,
    DDL_TYPE_COUNT
} DdlType;

typedef struct {
    const char *names[DDL_TYPE_COUNT]; /* `#` stands for the length, or the precision and scale */
    int max_digits;
    int max_length;
    int units_per_character; /* where a length counts something smaller */
} Ddl;

typedef struct {
    SqlScript set; /* `#` stands for the time */
    GTimeSpan unit;
    int min, max;
} LockTimeout;

typedef enum {
    PARAMETERS_TYPED,   /* text, which the ODBC driver converts to the column's type */
    PARAMETERS_UNTYPED, /* text, which the server reads as its place in the statement requires */
    PARAMETERS_LOOSE,   /* integers and floats as such, and the rest as untyped text */
} ParameterStyle;

typedef enum {
    MERGE_NONE,
    MERGE_ON_CONFLICT,
    MERGE_LOCKED_VALUES, /* SQL Server */
    MERGE_CAST_VALUES,   /* DB2 */
    MERGE_FROM_DUAL,     /* Oracle */
} MergeStyle;

typedef struct {
    Dialect dialect;       /* first, so that append_type can find the rest */
    const char *settings;  /* a pattern for its values of the `dialect` setting */
    const char *signature; /* a pattern for the server's name, a space and its version */

    SqlScript session;
    const char *ping;
    LockTimeout lock_timeout;

    /*
     * For lost_reply.h. session_id is a query for the server's identity and the session's number.
     * In the other two, `#` stands for that number. session_at_work gives 0 if the session is idle
     * or gone, and NULL if it is hidden.
     */
    const char *session_id, *session_at_work, *end_session;

    /* Without `begin`, transactions go through ODBC's manual-commit mode. */
    SqlScript begin, commit, rollback;
    SqlScript begin_snapshot, end_snapshot;
    /* With `begin`, for a stricter level than READ COMMITTED, whose name `#` stands for. */
    SqlScript begin_isolated, end_isolated;
    SqlScript begin_serializable_snapshot; /* where begin_snapshot gives less */
    bool enforces_read_only;               /* in a snapshot, against DDL too */
    SqlScript savepoints[3];               /* by SavepointStep; `#` stands for the depth */

    const char *own_schema;      /* a query */
    const char *reserved_prefix; /* of the engine's own tables, if they are listed as users' */
    bool catalog_is_fixed;       /* a connection reaches no catalog but its own */
    /*
     * Queries about one table, in which each `?` is its schema or its name, by turns.
     * table_facts: has triggers, has unusual unique indexes, defers constraints, cannot roll back,
     * and, where asking ODBC for them is slow, has foreign keys; after that, replaces on conflict.
     * column_facts: name, is an identity (2 for an immutable one), is generated, type's name or
     * NULL, code page or NULL, NO if it cannot be NULL, and then whatever else would show that the
     * column has been altered.
     */
    const char *table_facts, *column_facts;
    /*
     * The eighth of the column_facts is the Equality of text: bytes, folded or NULL. With
     * has_mysql_types it is the collation's name.
     */
    bool tells_collation;
    const char *changed_since_snapshot; /* likewise: a row if those two are out of date */
    const char *stamp;                  /* likewise: rows that change if the description could */

    const char *change_total; /* a query, where a write to a view always counts no rows */

    const KnownType *types;
    bool has_declared_types; /* SQLite's, which are only names */
    bool has_postgres_types; /* named as postgres_set_subkind takes them */
    bool has_mysql_types;
    bool refuses_nul;
    bool refuses_empty;
    bool has_infinities;
    bool rounds_json_numbers;
    Ddl ddl;

    ParameterStyle parameters;
    bool avoids_bigint; /* it is optional in ODBC, and some drivers silently send it as 0 */
    int max_rows;       /* in one VALUES list; 0 if it takes only one */
    int max_parameters;
    /* Goes before an insert in an array, whose later rows run even after a rollback. */
    const char *array_guard;
    MergeStyle merge;
    bool only_inserts;

    const VendorError *errors;
} Profile;

#define STANDARD_SAVEPOINTS                                                                        \
    {                                                                                              \
        "SAVEPOINT penstock#", "RELEASE SAVEPOINT penstock#",                                      \
            "ROLLBACK TO SAVEPOINT penstock#; RELEASE SAVEPOINT penstock#"                         \
    }

#define PLAIN_SQL                                                                                  \
    .open_quote = '"', .close_quote = '"', .default_row = "DEFAULT VALUES",                        \
    .append_type = odbc_append_type

extern const Profile generic_profile, postgres_profile, mariadb_profile, mysql_profile,
    sqlite_profile, sqlserver_profile, oracle_profile, oracle11_profile, db2_profile, hive_profile,
    ignite_profile, cache_profile;

/* Fails with FAULT_BAD_CONFIG. */
const Profile *profile_named(const char *setting, Fault **fault);
const Profile *profile_detect(const char *name, const char *version);

/* The text with each `#` replaced. */
char *profile_fill(const char *text, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* ddl.c: `dialect` is a Profile's. */
bool odbc_append_type(const Dialect *dialect, GString *sql, const Type *type, bool in_key);
