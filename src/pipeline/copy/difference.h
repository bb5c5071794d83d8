/* What must change in a target table for its rows to be the source's. */
#pragma once

#include "src/core/spool.h"

typedef struct {
    Spool *rows; /* as JSON lines */
    int64_t count;
} RowSet;

typedef struct {
    RowSet inserted;
    RowSet updated;
    RowSet deleted; /* only their keys */
} TableDifference;

TableDifference *table_difference_new(void);
void table_difference_free(TableDifference *difference);

typedef enum {
    COMPARE_EXACTLY,
    COMPARE_NUMBERS, /* true, 1 and 1.00 are equal */
    COMPARE_TIMES,   /* zeros at the end of a fraction do not count, and nor does a Z */
} ValueComparison;

typedef struct {
    bool is_key;
    ValueComparison comparison;
} ComparedColumn;

/*
 * Takes all of the target's rows and then all of the source's, in any order and with the same
 * columns. It deals them by their keys into files, each of which is small enough to compare in
 * memory. Without a key, whole rows are compared, and only counted.
 */
typedef struct RowComparer RowComparer;

/* Borrows `columns`. */
RowComparer *row_comparer_new(const ComparedColumn *columns, size_t count, int64_t target_rows);
void row_comparer_free(RowComparer *comparer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowComparer, row_comparer_free)

/* Each is a RowReceiver's function, for JSON lines. */
bool row_comparer_add_target(void *comparer, Span bytes, Fault **fault);
bool row_comparer_add_source(void *comparer, Span bytes, Fault **fault);

int64_t row_comparer_source_rows(const RowComparer *comparer);

/* The comparison has this many parts, which may be done in any order. */
guint row_comparer_parts(const RowComparer *comparer);
bool row_comparer_compare(RowComparer *comparer, guint part, TableDifference *difference,
                          Fault **fault);
