/*
 * pandas stores an index of evenly spaced integers as a note in the footer, and not as a column.
 * One that has a name is data, such as an `id` that happens to count from 1.
 */
#pragma once

#include "src/record/parquet/footer.h"

typedef struct {
    char *name; /* NULL if there is no such index */
    int64_t start;
    int64_t step;
} RangeIndex;

/* The caller frees the name. No row's value overflows. */
bool pandas_find_range_index(ParquetFooter *footer, RangeIndex *index, Fault **fault);
