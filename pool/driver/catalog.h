/* What drivers share in reading a catalog. */
#pragma once

#include "pool/driver/driver.h"

/* Each row is a `char **`, in which NULL is SQL's NULL, and so is a column past its end. */
typedef GPtrArray Rows;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, g_ptr_array_unref)

Rows *rows_new(void);
void rows_add(Rows *rows, const Cell *cells, guint count);

static inline char **rows_at(const Rows *rows, guint position)
{
    return rows->pdata[position];
}

static inline bool catalog_is_true(const char *text)
{
    return g_strcmp0(text, "1") == 0;
}

static inline int64_t catalog_number(const char *text, int64_t if_null)
{
    return text ? g_ascii_strtoll(text, NULL, 10) : if_null;
}

/* A sink that adds to `rows`. */
typedef struct {
    RowSink sink;
    Rows *rows;
} RowCollector;
RowCollector rows_collector(Rows *rows);

/* A copy of one column, as an array of strings. NULL `rows` give NULL. */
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
 * The row whose `column` has the name that `wanted` means: the first that is spelt exactly so, else
 * the only spelling that differs just in case. Otherwise NULL, with FAULT_UNKNOWN_TABLE or, for two
 * spellings, FAULT_BAD_REQUEST. `what` is "table", "schema"... NULL `rows` give NULL, and no fault.
 */
char **catalog_match_name(const Rows *rows, guint column, const char *wanted, const char *what,
                          Fault **fault);
