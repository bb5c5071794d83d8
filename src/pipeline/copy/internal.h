/* The state of a copy and of each of its tables, and the steps that work on it. */
#pragma once

#include "src/pipeline/copy/copy.h"
#include "src/pipeline/copy/endpoint.h"

typedef struct {
    char *name;               /* of the target table */
    TableDescription *source; /* a table, or a query's result */
    TableDescription *target; /* NULL until the table exists */
    char *select;             /* gives the rows */
    char *casts;              /* for the query that runs it, or NULL */
    char *source_from;        /* the SQL that follows FROM; NULL for a query */
    char *target_only;        /* likewise, if the target's descendants are to be left out */
    int64_t source_rows;      /* ROWS_UNKNOWN for a query, until it has been read */
    int64_t rows_before;      /* in the target */
    bool is_sorted;
} TableCopy;

typedef struct {
    const CopySettings *settings;
    Endpoint from;
    Endpoint to;
    GPtrArray *tables;        /* of TableCopy; once planned, parents come first */
    TableDescription *ledger; /* the source's, or NULL */
    Spool *ledger_entries;    /* NULL if there are none to copy */
    bool *has_committed;
} DatabaseCopy;

/* table_copy.c. Takes `source`. */
TableCopy *table_copy_new(const char *name, TableDescription *source);
void table_copy_free(void *data);

/* The SQL that follows FROM to mean the target's rows. */
const char *table_copy_target_from(const TableCopy *table);

/* Says which table a fault is about, and returns false. */
bool table_copy_blame(const TableCopy *table, Fault **fault);

/* Ignores case, since the two databases may spell a name differently. */
bool names_contain(GStrv names, const char *name);

/* plan.c: fills in the copy's tables, before anything is changed. */
bool copy_plan(DatabaseCopy *copy, Fault **fault);

/* dependencies.c. Removes each partition of another table, and sets the others' source_from. */
bool dependencies_separate_sources(GPtrArray *tables, Fault **fault);

/* Sets the target_only of each table whose target has descendants among the other targets. */
void dependencies_separate_targets(const GPtrArray *tables);

/* Refuses to empty a target if a table outside the copy has rows that may point at it. */
bool dependencies_check_outside_children(const GPtrArray *tables, Endpoint *to, Fault **fault);

/* Puts parents first. A cycle of foreign keys is broken where it is met. */
void dependencies_sort(GPtrArray *tables);

/* columns.c. Refuses values that a write to the target would alter, and sets the casts. */
bool columns_match(TableCopy *table, bool may_round, Fault **fault);

/* For a target that was created from its source: warns of types that its engine lacks. */
void columns_warn_of_lost_types(const TableCopy *table, const Observer *observer);

/* rows.c. Runs in the target's open transaction, and sets source_rows if they were unknown. */
bool copy_rows(DatabaseCopy *copy, TableCopy *table, Fault **fault);

/* ledger.c. Read before any write, so that a login which may not read it changes nothing. */
bool copy_read_ledger(DatabaseCopy *copy, Fault **fault);
bool copy_write_ledger(DatabaseCopy *copy, Fault **fault);
