/* The state of a copy and of each of its tables, and the steps that work on it. */
#pragma once

#include "src/pipeline/copy/copy.h"
#include "src/pipeline/copy/difference.h"
#include "src/pipeline/copy/source_turn.h"

typedef struct SchemaPlan SchemaPlan;
typedef struct TableDdl TableDdl;

/* When a target loses rows: before the group's tables are filled, or afterwards. */
typedef enum {
    DELETION_NONE,
    DELETION_FIRST,
    DELETION_EARLY, /* also first, though rows that are to stay may still point at them */
    DELETION_LAST,
} DeletionTime;

typedef enum {
    ACTIVITY_NONE,
    ACTIVITY_COMPARING,
    ACTIVITY_WRITING,
    ACTIVITY_INDEXING,
} TableActivity;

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

    TableDdl *ddl;               /* the schema plan's; or NULL */
    bool is_verbatim;            /* its values are neither read nor written by their types */
    bool keeps_statement;        /* it is created by the source's own CREATE TABLE */
    TableDifference *difference; /* if only that is written */
    DeletionTime deletion;       /* of the rows in its difference, or else of all */
    bool is_compared_again;      /* since a foreign key's action may change its rows */

    guint range_count; /* 0 unless it is split among the jobs */
    guint ranges_written;
    int64_t pages;      /* of a source that is split */
    bool has_leftovers; /* the target's rows are some ranges of an interrupted copy */

    GPtrArray *parents; /* the TableCopy of each that its foreign keys point at */
    guint cycle;        /* a number that it shares only with the tables of its cycle */
    bool is_in_cycle;   /* which may be of itself alone */
    bool is_written;

    _Atomic TableActivity activity;
    _Atomic int64_t written;
} TableCopy;

/* Tables that are next to each other in the copy's order. */
typedef struct {
    TableCopy **tables;
    guint count;
} TableGroup;

/* What one transaction of the target writes, and how. */
typedef struct {
    TableGroup group;
    guint range;     /* of a table that is split, which is then alone in the group */
    bool has_cycle;  /* so it may be made again, with foreign keys that wait */
    bool avoids_raw; /* see raw_rows.h */
    bool was_raw;    /* out: some rows went that way, so it may be made again without */
    int64_t written; /* out */
} TableWrite;

typedef struct {
    const CopySettings *settings;
    Endpoint from;
    Endpoint to;
    GPtrArray *tables;        /* of TableCopy; once planned, parents come first */
    TableDescription *ledger; /* the source's, or NULL */
    Spool *ledger_entries;    /* NULL if there are none to copy */
    SchemaPlan *schema;
    char *snapshot;   /* the id by which more connections see the source's; or NULL */
    SourceTurn *turn; /* NULL unless this is one of several jobs */
    bool *has_committed;
} DatabaseCopy;

/* table_copy.c. Takes `source`. */
TableCopy *table_copy_new(const char *name, TableDescription *source);
void table_copy_free(void *data);

/* The SQL that follows FROM to mean the target's rows. */
const char *table_copy_target_from(const TableCopy *table);

/* The column that takes the source's at `position`; or NULL. */
const ColumnDescription *table_copy_target_column(const TableCopy *table, size_t position);
/* Appends what a SELECT names for a column of its source or its target. */
void table_copy_select_column(const TableCopy *table, const ColumnDescription *column,
                              GString *sql);
bool table_copy_lacks_columns(const TableCopy *table);

/* Fails unless that many rows were read from the source. Sets source_rows if they were unknown. */
bool table_copy_check_arrival(TableCopy *table, int64_t count, Fault **fault);

/* Fails unless the target should have that many rows after the copy. */
bool table_copy_check_count(const TableCopy *table, ExistingRows existing, int64_t count,
                            Fault **fault);

/* Says what is happening to each table. Does nothing in a job. */
void copy_show_progress(const DatabaseCopy *copy);

/* Says which table a fault is about, and returns false. */
bool table_copy_blame(const TableCopy *table, Fault **fault);

/* Ignores case, since the two databases may spell a name differently. */
bool names_contain(GStrv names, const char *name);

/* plan.c: fills in the copy's tables, before anything is changed. */
bool copy_plan(DatabaseCopy *copy, Fault **fault);
/* Once the target has all its columns. Sets is_verbatim, and the select and casts that suit it. */
void copy_plan_verbatim(const DatabaseCopy *copy, TableCopy *table);

/* dependencies.c. Removes each partition of another table, and sets the others' source_from. */
bool dependencies_separate_sources(GPtrArray *tables, Fault **fault);

/* Sets the target_only of each table whose target has descendants among the other targets. */
void dependencies_separate_targets(const GPtrArray *tables);

/* Refuses to delete a target's rows if a table outside the copy has rows that may point at them. */
bool dependencies_check_outside_children(const GPtrArray *tables, Endpoint *to, Fault **fault);

/* Puts parents first and each cycle's tables together, and sets the fields from `parents` on. */
void dependencies_sort(GPtrArray *tables);

/* The tables of the cycle that starts at `first`, or that table alone. Empty at the end. */
TableGroup dependencies_group_at(const GPtrArray *tables, guint first);

/* columns.c. Refuses values that a write to the target would alter, and sets the casts. */
bool columns_match(TableCopy *table, bool may_round, Fault **fault);

/* For a target that was created from its source: warns of types that its engine lacks. */
void columns_warn_of_lost_types(const TableCopy *table, const Observer *observer);

/* rows.c. Runs in the target's open transaction, and sets source_rows if they were unknown. */
bool copy_rows(DatabaseCopy *copy, TableCopy *table, TableWrite *write, Fault **fault);

/* Likewise, for JSON lines and their statement.type. */
bool copy_spooled_rows(DatabaseCopy *copy, TableCopy *table, Spool *rows, const char *action,
                       Fault **fault);

/* For a query whose rows are to be written. `casts` may be NULL. */
OptionValues *copy_reading_options(const char *casts);

/* mirror.c. Sets the difference and the deletion of each table whose target has rows. */
bool mirror_plan(DatabaseCopy *copy, Fault **fault);
/* Likewise for one table, as it is now. */
bool mirror_compare(DatabaseCopy *copy, TableCopy *table, Fault **fault);

/* write.c */
bool copy_skips(const DatabaseCopy *copy, const TableCopy *table);
/* After a failure the target's transaction may be open. */
bool copy_write_group(DatabaseCopy *copy, TableGroup group, Fault **fault);
bool copy_write_mirror(DatabaseCopy *copy, TableGroup all, Fault **fault);
bool copy_write_range(DatabaseCopy *copy, TableGroup table, guint range, Fault **fault);
/* After its last range. */
bool copy_complete_table(DatabaseCopy *copy, TableCopy *table, Fault **fault);

/* ranges.c. Sets the range_count of each table that is worth splitting, and marks it as partial. */
bool ranges_plan(DatabaseCopy *copy, Fault **fault);
char *ranges_select(const TableCopy *table, guint range);
bool ranges_mark_whole(DatabaseCopy *copy, const TableCopy *table, Fault **fault);
/* The first sets has_leftovers. The second leaves the target as it was created. */
bool ranges_find_leftovers(DatabaseCopy *copy, TableCopy *table, Fault **fault);
bool ranges_discard(DatabaseCopy *copy, const TableCopy *table, Fault **fault);

/* jobs.c. Gives each cycle, each other table or each of its ranges a transaction of its own. */
bool jobs_write_tables(DatabaseCopy *copy, Fault **fault);
bool copy_build_indexes(DatabaseCopy *copy, TableGroup group, Fault **fault);

/* hive_table.c. By the names in a listing of tables. */
HiveServer hive_server_find(const char *driver, const char *engine);

/* Its CREATE TABLE; NULL unless a table goes from one Hive server to another. */
char *hive_table_statement(const DatabaseCopy *copy, const TableCopy *table);
bool hive_table_check_source(const DatabaseCopy *copy, const TableCopy *table, Fault **fault);

/* ledger.c. Read before any write, so that a login which may not read it changes nothing. */
bool copy_read_ledger(DatabaseCopy *copy, Fault **fault);
bool copy_write_ledger(DatabaseCopy *copy, Fault **fault);
