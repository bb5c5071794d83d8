/* Copies tables, or a query's rows, from one database to another. */
#pragma once

#include "src/pipeline/session.h"

enum {
    ROWS_UNKNOWN = -1
};

/* What to do with a target table that has rows. */
typedef enum {
    EXISTING_FAIL,
    EXISTING_SKIP,
    EXISTING_REPLACE,
    EXISTING_MIRROR,
    EXISTING_UPSERT,
    EXISTING_APPEND,
} ExistingRows;

/* Such a copy writes all its tables in one transaction. */
static inline bool existing_rows_are_deleted(ExistingRows existing)
{
    return existing == EXISTING_REPLACE || existing == EXISTING_MIRROR;
}

typedef struct {
    const char *name;
    bool skipped;
    int64_t source_rows; /* ROWS_UNKNOWN for a query that was skipped */
    int64_t target_rows;
    bool is_mirrored; /* and then the rest says what was written */
    int64_t inserted;
    int64_t updated;
    int64_t deleted;
} CopiedTable;

/* Something of the source's that the target does not get. All but `kind` may be NULL. */
typedef struct {
    const char *kind;
    const char *table;
    const char *name;
    const char *reason;
} CopyOmission;

typedef struct {
    const char *const *tables; /* ends in NULL; empty for all */
    const char *query;         /* if not NULL, its rows go into the one table */
    const char *from_schema;   /* both may be NULL */
    const char *to_schema;
    const char *ledger_of; /* for copy_tenant_ledger: the tenant's name */
    ExistingRows existing;
    int64_t jobs;
    bool data_only;
    bool dry_run;
    bool may_round;
    bool takes_ledger;
    OptionValues *write_options; /* added to each write of rows */

    const Observer *observer;
    /* Called for each table as it is verified, after all are committed. */
    void (*on_table)(void *context, const CopiedTable *table);
    /* Called for each after the tables, or after the statements of a dry run. */
    void (*on_omission)(void *context, const CopyOmission *omission);
    /* Called in a dry run, with one statement or several. */
    void (*on_statement)(void *context, const char *sql);
    void *context;
} CopySettings;

/* Sets `*has_committed` if it commits anything, even if it fails later, and never clears it. */
bool copy_database(const CopySettings *settings, const Session *from, const Session *to,
                   bool *has_committed, Fault **fault);

/* Copies no tables, and one tenant's entries of a ledger that it shares. It may be run again. */
bool copy_tenant_ledger(const CopySettings *settings, const Session *from, const Session *to,
                        Fault **fault);

/* `fault` is NULL after a success. */
Outcome copy_outcome(const Fault *fault, bool has_committed);
