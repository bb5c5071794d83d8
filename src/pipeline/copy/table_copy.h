/* The state of a copy and of each of its tables, which the files of this folder share. */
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
} TableCopy;

typedef struct {
    const CopySettings *settings;
    Endpoint from;
    Endpoint to;
    GPtrArray *tables; /* of TableCopy; once planned, parents come first */
    bool has_committed;
} DatabaseCopy;

/* Takes `source`. */
TableCopy *table_copy_new(const char *name, TableDescription *source);
void table_copy_free(void *data);

/* The SQL that follows FROM to mean the target's rows. */
const char *table_copy_target_from(const TableCopy *table);

/* Says which table a fault is about, and returns false. */
bool table_copy_blame(const TableCopy *table, Fault **fault);

/* Ignores case, since the two databases may spell a name differently. */
bool names_contain(GStrv names, const char *name);
