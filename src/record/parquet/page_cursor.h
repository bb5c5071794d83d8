/* Goes through the entries of a column chunk, and holds its dictionary and one page. */
#pragma once

#include "src/record/parquet/decoder.h"
#include "src/record/parquet/footer.h"
#include "src/record/parquet/page.h"

typedef struct {
    int repetition;
    int definition;
} EntryLevels;

typedef struct {
    const SchemaNode *column;
    Codec codec;
    int64_t next_page;
    PageDictionary dictionary;
    size_t dictionary_memory;
    char *page;
    size_t page_memory;
    int64_t left_in_page; /* the entries whose levels are still to be read */
    RleDecoder repetitions;
    RleDecoder definitions;
    ValueDecoder values;
} PageCursor;

static inline PageCursor page_cursor_of(const SchemaNode *column, const ColumnChunk *chunk)
{
    return (PageCursor){ column, chunk->codec, chunk->first_page };
}

/* Takes in a dictionary, or a page of data in place of the last. Other pages are passed over. */
bool page_cursor_load(PageCursor *cursor, PageReader *reader, const PageHeader *header,
                      Fault **fault);
void page_cursor_clear(PageCursor *cursor);

static inline bool page_cursor_read_levels(PageCursor *cursor, EntryLevels *levels, Fault **fault)
{
    uint32_t repetition;
    uint32_t definition;
    cursor->left_in_page--;
    if (!rle_read(&cursor->repetitions, &repetition) ||
        !rle_read(&cursor->definitions, &definition))
        return parquet_fail_damaged("a page has too few levels", fault);
    *levels = (EntryLevels){ (int)repetition, (int)definition };
    return true;
}

/* For an entry that has the column's own definition level. */
static inline bool page_cursor_read_value(PageCursor *cursor, Span *value, Fault **fault)
{
    return cursor->values.read(&cursor->values, value) ||
           parquet_fail_damaged("a page has too few values, or one that cannot be decoded", fault);
}
