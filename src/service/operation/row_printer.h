/* A result's rows as NDJSON or CSV, spelt so that reading them as records gives the same values. */
#pragma once

#include "src/value/render.h"

typedef struct RowPrinter RowPrinter;

/* Copies what it needs of the columns. `null` is CSV's marker, borrowed, and may be NULL. */
RowPrinter *row_printer_new(const Column *columns, guint count, bool csv, const char *null,
                            BinaryFormat binary_format);
void row_printer_free(RowPrinter *printer);

/* Refuses a value that does not match its column's type, since a reader would misread it. */
bool row_printer_check(const RowPrinter *printer, const Cell *cells, Fault **fault);

void row_printer_header(const RowPrinter *printer, GString *text);
void row_printer_row(RowPrinter *printer, const Cell *cells, GString *text);
