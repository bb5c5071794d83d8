/* Finds the delimiter, where no option gives it. */
#pragma once

#include "src/record/csv/dialect.h"

enum {
    DELIMITER_SAMPLE_SIZE = 32 * 1024
};

/*
 * Sets dialect->delimiter from the first rows of `head`, which is followed by a NUL. Fails with
 * FAULT_BAD_INPUT if two fit equally well.
 */
bool csv_find_delimiter(CsvDialect *dialect, const Input *input, Span head, Fault **fault);

/* The mark between the quoted cells that start a row such as "a" "b", if it splits it; or NUL. */
char csv_delimiter_between_quotes(const CsvDialect *dialect, Span row);
