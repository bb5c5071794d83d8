/* What drivers share in reading a catalog. */
#pragma once

#include "pool/driver/driver.h"

/* Each row is a `char **`, in which NULL is SQL's NULL, and so is a column past its end. */
typedef GPtrArray Rows;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, g_ptr_array_unref)

Rows *rows_new(void);
void rows_add(Rows *rows, const Cell *cells, guint count);

/* A sink that adds to `rows`. */
typedef struct {
    RowSink sink;
    Rows *rows;
} RowCollector;
RowCollector rows_collector(Rows *rows);

/* A copy of one column, as an array of strings. */
GPtrArray *rows_column(const Rows *rows, guint position);

/* For Driver.stamp: a number that changes with the rows. */
uint64_t rows_digest(const Rows *rows);

/*
 * For stamps that come back when a change is undone. `stamp_after` is read after the description:
 * if the table changed meanwhile, the description gets a stamp that will never be read.
 */
void catalog_confirm_stamp(Table *table, uint64_t stamp_after);

/* Runs the statement, and keeps all of its rows. */
Rows *catalog_query(Connection *connection, const Statement *statement, const Cell *cells,
                    Fault **fault);

/*
 * The position in `names`, an array of strings, of the one that `wanted` means: the first that is
 * spelt exactly so, else the only spelling that differs just in case. Otherwise -1, with
 * FAULT_UNKNOWN_TABLE or, for two spellings, FAULT_BAD_REQUEST. `what` is "table", "schema"...
 */
int catalog_match_name(const GPtrArray *names, const char *wanted, const char *what, Fault **fault);
