/* How cells are written, as far as the options say. */
#pragma once

#include "src/record/source.h"

#define CSV_USUAL_DELIMITERS ",\t;|"

enum {
    CSV_NO_QUOTE = 256 /* equal to no character */
};

typedef struct {
    char delimiter; /* NUL if it is to be found from the input */
    int quote;
    bool has_escapes; /* the format text, where a backslash escapes and nothing quotes */
    /* These two are for that format, and come from its first line. */
    bool cr_is_data;
    bool has_one_column; /* so an empty line is an empty string, and not blank */
    Formulas formulas;
} CsvDialect;

/* Fails with FAULT_BAD_REQUEST. */
bool csv_dialect_check(const InputOptions *options, Fault **fault);

/* The options must have passed the check. */
CsvDialect csv_dialect_of(const InputOptions *options);

/* The delimiter that the name of the format stands for, such as a tab for tsv; or NUL. */
char csv_named_delimiter(const InputOptions *options);
