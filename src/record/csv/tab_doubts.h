/*
 * Files with tabs are written in three ways: with quotes as in CSV, with backslash escapes, or with
 * neither. Where no option says which, a row is refused if the choice would change its values.
 */
#pragma once

#include "src/record/csv/row.h"

typedef struct {
    bool of_quoting; /* whether quotes enclose cells, and whether backslashes escape */
    bool of_nulls;   /* whether \N is NULL */
} TabDoubts;

/* `head` is the text from the header on, or from the first row if there is none. */
TabDoubts tab_doubts_of(const InputOptions *options, const CsvDialect *dialect, Span head);

/* For a row that is not yet decoded. Fails with FAULT_BAD_INPUT. */
bool tab_doubts_check(TabDoubts doubts, const CsvRow *row, Span text, Fault **fault);
