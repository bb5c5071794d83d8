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
    EXISTING_UPSERT,
    EXISTING_APPEND,
} ExistingRows;

typedef struct {
    const char *name;
    bool skipped;
    int64_t source_rows; /* ROWS_UNKNOWN for a query that was skipped */
    int64_t target_rows;
} CopiedTable;

typedef struct {
    const char *const *tables; /* ends in NULL; empty for all */
    const char *query;         /* if not NULL, its rows go into the one table */
    const char *from_schema;   /* both may be NULL */
    const char *to_schema;
    ExistingRows existing;
    bool may_round;
    bool takes_ledger;
    OptionValues *write_options; /* added to each write of rows */

    const Observer *observer;
    /* Called for each table as it is verified, after all are committed. */
    void (*on_table)(void *context, const CopiedTable *table);
    void *context;
} CopySettings;

/* Sets `*has_committed` if it commits anything, even if it fails later, and never clears it. */
bool copy_database(const CopySettings *settings, const Session *from, const Session *to,
                   bool *has_committed, Fault **fault);

/* `fault` is NULL after a success. */
Outcome copy_outcome(const Fault *fault, bool has_committed);
