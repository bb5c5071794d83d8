/* The columns of a row group, read side by side in bounded memory. */
#pragma once

#include "src/record/memory_budget.h"
#include "src/record/parquet/spelling.h"
#include "src/record/parquet/spill.h"

/* The definition level of a column that has no more entries. */
enum {
    COLUMN_ENDED = -2
};

typedef struct SpeltEntry SpeltEntry;

typedef struct {
    EntryLevels next;
    /* The rest is private. */
    int64_t unread; /* the entries after the next */
    PageCursor pages;
    ValueSpeller *spell;
    SpeltEntry *spelt;   /* for each of the dictionary's entries; or NULL */
    size_t memory;       /* as last counted */
    RangeReader spilled; /* it has a buffer if the column is on disk */
} ColumnReader;

/* It must not move. */
typedef struct {
    const ParquetSchema *schema;
    const InputLimits *limits;
    ColumnReader *readers;
    PageReader pages;
    SpillFile spill;
    Spelling spelling;
    MemoryBudget budget;
    size_t memory;    /* of all the readers */
    int64_t unpacked; /* the size of the records so far, as max_body counts it */
} ColumnSet;

void columns_init(ColumnSet *set, const RecordSource *file, const ParquetFooter *footer,
                  const InputLimits *limits);
void columns_clear(ColumnSet *set);

/* Before a row group's first record, and after its last. */
bool columns_start_group(ColumnSet *set, const ColumnChunk *chunks, Fault **fault);
bool columns_end_group(ColumnSet *set, Fault **fault);

/* Fails unless the column's next entry has these levels. */
static inline bool column_expect(const ColumnReader *reader, int repetition, int definition,
                                 Fault **fault)
{
    return (reader->next.repetition == repetition && reader->next.definition == definition) ||
           parquet_fail_damaged("the levels of its columns do not agree", fault);
}

/* The next entry's value, if it has one. Call it once, and use the value before any other call. */
bool column_read_value(ColumnSet *set, ColumnReader *reader, Value *value, Fault **fault);
bool column_advance(ColumnSet *set, ColumnReader *reader, Fault **fault);

/* For a column that is itself a field: reads its next value into the arena, and advances. */
bool column_read_field(ColumnSet *set, ColumnReader *reader, Arena *arena, Value *value,
                       Fault **fault);
