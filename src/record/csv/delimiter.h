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
