/*
 * Columns that wait on disk. A record needs a page of every column at once, and those of a wide
 * file do not fit in memory. So a column is decoded to a spool, and read back through a small
 * buffer.
 */
#pragma once

#include "src/record/body_source.h"
#include "src/record/parquet/page_cursor.h"

/* For the columns of one row group, one after another. It must not move. */
typedef struct {
    const InputLimits *limits;
    Spool *spool;
    SpoolSource source;
    int64_t column_start;
    GString *unwritten;
    GString *value; /* the one that was read last */
} SpillFile;

void spill_init(SpillFile *spill, const InputLimits *limits);
void spill_clear(SpillFile *spill);

/* Drops the columns that it holds. */
void spill_reset(SpillFile *spill);

/* `value` is NULL for an entry that has none. */
bool spill_write_entry(SpillFile *spill, const SchemaNode *column, EntryLevels levels,
                       const Span *value, Fault **fault);

/* Opens a reader of the entries that were written since the last column's. */
bool spill_end_column(SpillFile *spill, size_t buffer_size, RangeReader *entries, Fault **fault);

bool spill_read_levels(RangeReader *entries, const SchemaNode *column, EntryLevels *levels,
                       Fault **fault);

/* The value lasts until the next is read, of any column. */
bool spill_read_value(SpillFile *spill, RangeReader *entries, const SchemaNode *column, Span *value,
                      Fault **fault);
