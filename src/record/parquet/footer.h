/* The metadata at the end of a file. It may be very large, so it is read a row group at a time. */
#pragma once

#include "src/record/codec.h"
#include "src/record/parquet/schema.h"

/* A column's part of a row group. */
typedef struct {
    int64_t first_page; /* its offset in the file */
    int64_t entry_count;
    int64_t text_size; /* of all its strings, if the writer says; else 0 */
    Codec codec;
} ColumnChunk;

typedef struct {
    ParquetSchema *schema;
    int64_t start; /* which is where the pages end */
    int64_t row_count;
    /* The rest is private. */
    RangeReader range;
    ThriftExtent properties;
    ThriftExtent unread_groups;
} ParquetFooter;

/*
 * Refuses at once what the footer shows to be unreadable or too large, so that no part of such a
 * file is written. `footer` starts zeroed, and must be closed even after a failure.
 */
bool footer_open(ParquetFooter *footer, const RecordSource *file, const InputLimits *limits,
                 Fault **fault);
void footer_close(ParquetFooter *footer);

static inline bool footer_has_row_group(const ParquetFooter *footer)
{
    return footer->unread_groups.count > 0;
}

/* `chunks` has room for each of the schema's columns. */
bool footer_read_row_group(ParquetFooter *footer, ColumnChunk *chunks, int64_t *row_count,
                           Fault **fault);

/* Gives at most `max_size` bytes of a value that the writer stored; none if there is none. */
bool footer_read_property(ParquetFooter *footer, const char *key, size_t max_size, GString *value,
                          Fault **fault);

/*
 * What max_body counts of the records: this for each, and for each value its text and one more.
 * Rows take no room in a file if they are all alike.
 */
enum {
    UNPACKED_ROW_SIZE = 16
};
