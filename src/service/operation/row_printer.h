/*
 * A result's rows as NDJSON, CSV or a workbook, spelt so that reading them as records gives the
 * same values.
 */
#pragma once

#include "src/service/request_options.h"
#include "src/value/render.h"

typedef struct RowPrinter RowPrinter;

/* Copies what it needs of the columns, and borrows the options. */
RowPrinter *row_printer_new(const Column *columns, guint count, RowFormat format,
                            const WriteOptions *options);
void row_printer_free(RowPrinter *printer);

/* Each appends to `output`. Only a workbook can fail, as it has limits. */
bool row_printer_start(RowPrinter *printer, GString *output, Fault **fault);
bool row_printer_add_row(RowPrinter *printer, const Cell *cells, GString *output, Fault **fault);
bool row_printer_finish(RowPrinter *printer, GString *output, Fault **fault);
