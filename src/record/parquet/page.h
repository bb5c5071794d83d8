/* Reads a file's pages: their headers, and their bodies, checked and unpacked. */
#pragma once

#include "src/record/codec.h"
#include "src/record/parquet/range.h"

/* By the format's numbers. */
typedef enum {
    PAGE_DATA,
    PAGE_INDEX,
    PAGE_DICTIONARY,
    PAGE_DATA_V2,
} PageType;

typedef struct {
    int64_t type;
    int64_t plain_size;
    int64_t packed_size;
    int64_t checksum;
    int64_t entry_count;
    int64_t encoding;
    int64_t repetition_encoding; /* of PAGE_DATA */
    int64_t definition_encoding;
    int64_t repetition_size; /* of PAGE_DATA_V2, whose levels come first and are never packed */
    int64_t definition_size;
    int64_t is_packed;
    int64_t body; /* its offset in the file */
} PageHeader;

typedef struct {
    RangeReader range; /* all that is before the footer */
    const InputLimits *limits;
    int64_t packed_total; /* of the pages so far, with their headers */
    int64_t plain_total;
} PageReader;

/* `pages_end` is where the footer starts. */
PageReader page_reader_open(const RecordSource *file, int64_t pages_end, const InputLimits *limits);
void page_reader_close(PageReader *reader);

/* Moves `*position` on to the next page. The sizes that it gives are within the limits. */
bool page_read_header(PageReader *reader, int64_t *position, PageHeader *header, Fault **fault);

/* Returns plain_size bytes and then BITS_PADDING, for the caller to free; or NULL. */
char *page_read_body(PageReader *reader, const PageHeader *header, Codec codec, Fault **fault);
