/* Makes a value of what a sheet stores for a cell. */
#pragma once

#include "src/record/xlsx/number_format.h"
#include "src/record/xlsx/shared_strings.h"
#include "src/record/xlsx/workbook.h"

/* The kind of a cell that has no value. Its text is an error such as #N/A, or MISSING_RESULT. */
#define VALUE_FAULTY VALUE_BYTES
#define MISSING_RESULT "="

typedef enum {
    STORED_NUMBER,
    STORED_SHARED_STRING,
    STORED_INLINE_STRING,
    STORED_FORMULA_STRING,
    STORED_BOOLEAN,
    STORED_ISO_DATE,
    STORED_ERROR,
} StoredType;

typedef struct {
    StoredType type;
    NumberFormat format;
    bool has_value;
    bool has_formula;
    GString *value;
} StoredCell;

/* From the attribute t, which may be NULL. False if there is no such type. */
bool stored_type_parse(const char *name, StoredType *type);

/* Appends the value's text, which is empty for an empty cell. */
bool stored_cell_decode(const StoredCell *cell, const Workbook *workbook, SharedStrings *strings,
                        GString *text, ValueKind *kind, Fault **fault);
