/* An engine's SQL as a small table, and the statements that Penstock builds from it. */
#pragma once

#include "pool/driver/change.h"

enum {
    MICROSECOND_SCALE = 6,
    UINT64_DIGITS = 20,
};

/* What hides a `;`, `$` or `?` from whoever scans users' SQL. */
typedef enum {
    SYNTAX_BACKSLASH_ESCAPES = 1 << 0, /* in '...' and "..." */
    SYNTAX_E_STRINGS = 1 << 1,         /* backslash escapes in E'...' alone */
    SYNTAX_DOLLAR_QUOTES = 1 << 2,
    SYNTAX_BACKTICKS = 1 << 3,
    SYNTAX_BRACKETS = 1 << 4,
    SYNTAX_HASH_COMMENTS = 1 << 5, /* and `--` starts a comment only before a space */
    SYNTAX_NESTED_COMMENTS = 1 << 6,
    SYNTAX_CR_ENDS_COMMENT = 1 << 7, /* as a line feed does */

    SYNTAX_MYSQL = SYNTAX_BACKSLASH_ESCAPES | SYNTAX_BACKTICKS | SYNTAX_HASH_COMMENTS,
    SYNTAX_POSTGRES =
        SYNTAX_E_STRINGS | SYNTAX_DOLLAR_QUOTES | SYNTAX_NESTED_COMMENTS | SYNTAX_CR_ENDS_COMMENT,
    /* For SQL whose engine is not known yet. */
    SYNTAX_ALL_QUOTES = SYNTAX_DOLLAR_QUOTES | SYNTAX_BACKTICKS | SYNTAX_BRACKETS,
} Syntax;

typedef enum {
    STEP_INSERT,
    STEP_UPDATE, /* of a row that has only keys, sets a key to itself */
    STEP_DELETE,
    STEP_MISMATCH, /* a row for each that an update is for, whose immutable column differs */
    STEP_PROBE,    /* a row for each row with the key, whatever its version: `returning`, else 1 */
} SqlStep;

typedef enum {
    ERROR_DUPLICATE = 1 << 0,
    ERROR_BREAKS = 1 << 1,    /* the connection is no use afterwards */
    ERROR_READ_ONLY = 1 << 2, /* also what a write in a snapshot gets */
} ErrorEffect;

/* What one of an engine's own error codes means. Lists end with a code of 0. */
typedef struct {
    int code;
    FaultCode fault;
    ErrorEffect effect;
    int last_code; /* of a range, or 0 */
} VendorError;

/* NULL if the list, which may be NULL, lacks the code. */
const VendorError *vendor_error_find(const VendorError *list, int code);

typedef struct Dialect Dialect;
struct Dialect {
    const char *name;
    char open_quote, close_quote;
    Syntax syntax;
    const char *numbered_parameter; /* "$" for $1, $2...; NULL for `?` */
    const char *null_safe_equals;   /* NULL: spelt out with IS NULL */
    const char *default_row;        /* what follows the table's name when no column is given */
    guint returning_steps;          /* 1 << SqlStep for each that can return columns */
    const char *last_identity;      /* an expression for the key last generated; may be NULL */
    bool returns_by_output;         /* SQL Server's clause, which a table's triggers rule out */
    bool guards_identity;           /* SQL Server: inserting one needs IDENTITY_INSERT */
    bool overrides_identity;        /* an immutable identity needs OVERRIDING SYSTEM VALUE */
    bool has_savepoints;
    bool has_one_writer; /* a transaction that writes locks the whole database as it begins */
    bool has_transactions;
    /*
     * The engine has no transactions, but its driver holds back the rows that Driver.bulk is given,
     * one at a time, and writes them whole at the commit. Other SQL commits by itself.
     */
    bool defers_writes;
    bool has_plain_tables;    /* Hive's: no NOT NULL or keys, and ALTER TABLE takes ADD COLUMNS */
    bool has_storage_engines; /* MySQL's: an ALTER can leave a table unable to roll back */
    bool ddl_commits;
    bool has_table_locks; /* MySQL's LOCK TABLES, which a commit does not release */
    bool has_infinities;  /* and NaN, in the decimals and doubles that append_type gives */
    bool doubles_lack_nan;
    bool stores_any_value; /* whatever the type of its column */
    bool has_case_sensitive_columns;
    bool has_brief_lock_waits; /* a lock timeout of milliseconds is no longer than that */
    bool keeps_row_versions;   /* each change leaves one, which the transaction's later ones read */
    bool shares_session;       /* a pooler lends it to others between transactions */
    guint
        max_name_bytes; /* bytes past which it silently cuts a new name short; 0 if it never does */

    /* Any of these may be NULL. */
    const char *replan;     /* has the server drop the plans that it keeps */
    const char *own_schema; /* a query for where a new table goes, if a search path decides that */
    const char *advisory_lock;   /* a query that waits for the lock of a number, and gives 1 */
    const char *advisory_unlock; /* releases all such locks, where they outlast the transaction */
    /*
     * An engine whose REPEATABLE READ is a snapshot has one of these two clauses. The first makes a
     * SELECT read past the snapshot. With the second, an INSERT skips a conflict with a row that it
     * sees, and fails with FAULT_DEADLOCK at one that it does not.
     */
    const char *reads_latest;
    const char *skips_seen_conflict;
    bool (*takes_column_name)(const char *name);
    /* Spells a key as its column would store it. Fails with FAULT_BAD_VALUE. */
    bool (*normalize_key)(const Type *type, Cell *cell, Arena *arena, Fault **fault);

    /* Appends the type that holds every value of `type` unchanged; false if there is none. */
    bool (*append_type)(const Dialect *dialect, GString *sql, const Type *type, bool in_key);
    const char *table_options;                /* ends CREATE TABLE; may be NULL */
    const struct TableQueries *table_queries; /* in table_facts.h; may be NULL */
};

static inline bool dialect_rolls_back_ddl(const Dialect *dialect)
{
    return dialect->has_transactions && !dialect->ddl_commits;
}

void sql_append_name(GString *sql, const Dialect *dialect, const char *name);

/* The quoted parts with dots between; `catalog` and `schema` may be NULL. */
char *sql_qualified_name(const Dialect *dialect, const char *catalog, const char *schema,
                         const char *name);

/* `number` counts from 1. */
void sql_append_parameter(GString *sql, const Dialect *dialect, guint number);

/* Appends the quoted names, each after `prefix`, with commas between. */
void sql_append_columns(GString *sql, const Dialect *dialect, const char *prefix,
                        const Column *const *columns, guint count);

/* Starts a statement that inserts rows of `change` with whatever lets it give their identity. */
void sql_append_identity_permit(GString *sql, const Dialect *dialect, const Change *change);

/* Follows the list of columns in such a statement, to the same end. */
void sql_append_identity_override(GString *sql, const Dialect *dialect, const Change *change);

bool sql_step_can_return(const Dialect *dialect, const Table *table, SqlStep step);

/*
 * One step of the plain path, run with a row of `change`, which must outlive it. It returns
 * `change->returning` if the dialect can do so in that step.
 */
Statement *sql_for_step(const Dialect *dialect, const Change *change, SqlStep step);

/* A statement of `change` with the given text, whose parameters are a row's cells in order. */
Statement *statement_for_change(const Change *change, const char *sql);
/* Takes `sql` and `sources`, which has the position of each parameter's cell, as a guint. */
Statement *statement_with_sources(const Change *change, GString *sql, GArray *sources);

void statement_free(Statement *statement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Statement, statement_free)

/* From sql_name, the columns' names, types and not_null, and primary_key. NULL names the type. */
char *sql_create_table(const Dialect *dialect, const Table *table, Fault **fault);
char *sql_add_column(const Dialect *dialect, const Table *table, const Column *column,
                     Fault **fault);
