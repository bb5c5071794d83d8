/* Finds where whole records end in text that is still arriving. */
#pragma once

#include "src/core/json_scan.h"
#include "src/record/csv/dialect.h"
#include "src/record/reader.h"

typedef struct {
    const char *format;
    bool has_cells;
    CsvDialect dialect;

    size_t scanned;
    size_t whole;   /* the size of the leading whole records */
    char last;      /* outside quotes, and not padding */
    bool in_quotes; /* these two are for CSV */
    bool escaped;
    JsonNesting nesting; /* and these for JSON */
    bool at_line_start;
} Framer;

/* Fails for bad options, and for input that has no line ends to cut it at. */
bool framer_check(const InputOptions *options, Fault **fault);

/* The options must have passed that check. */
Framer framer_of(const InputOptions *options);

/* False for a stream whose first bytes show it to be UTF-16. */
bool framer_can_cut(Span start);

/* `text` is what it was last time, with more at its end. */
void framer_scan(Framer *framer, Span text);

/* The caller has dropped the whole records from the text's start. */
void framer_drop_whole(Framer *framer);
