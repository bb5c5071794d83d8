/*
 * What it takes to move a table whole, beyond its description. None of it is cached, since it
 * depends on the session or on the rows.
 */
#pragma once

#include "pool/driver/driver.h"

/* Queries about one table, in which the first `?` is its schema and the second its name. */
typedef struct TableQueries {
    /* A row if policies hide rows from this session. */
    const char *hides_rows;
    /* Schema and name of each table whose rows a SELECT includes, and 1 if it is a partition. */
    const char *descendants;
    /* For each sequence, a query for values to set it to, and a call that lacks only `VALUE)`. */
    const char *sequences;
} TableQueries;

bool table_fail_changed_since_snapshot(const Table *table, Fault **fault);

/* What a SELECT of a table gives, where that is not just the rows stored in it. */
typedef struct {
    bool hides_rows;
    bool is_partitioned;    /* it has no rows but those of its descendants */
    GPtrArray *descendants; /* their sql_names */
} TableExtent;

bool table_read_extent(Connection *connection, const Table *table, TableExtent *extent,
                       Fault **fault);
void table_extent_clear(TableExtent *extent);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TableExtent, table_extent_clear)

/* Whether the engine has sequences that stay behind when a row brings its own number. */
bool dialect_has_sequences(const Dialect *dialect);

/* Moves each sequence that numbers a column past the column's values, and never back. */
bool table_advance_sequences(Connection *connection, const Table *table, Fault **fault);
