/* Writes a workbook of one sheet, as a stream. One thread at a time. */
#pragma once

#include "src/core/fault.h"

#define XLSX_CONTENT_TYPE "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

typedef struct XlsxWriter XlsxWriter;

/* A number or time that a sheet would not hold exactly is written as text. */
typedef enum {
    XLSX_EMPTY,
    XLSX_TEXT,
    XLSX_QUOTED_TEXT, /* which a reader must not take for a marker of NULL */
    XLSX_BOOLEAN,     /* true or false */
    XLSX_DECIMAL,     /* shown with the decimals that it has */
    XLSX_FLOAT,
    XLSX_TIME, /* a date, a time or both, in ISO 8601 */
} XlsxKind;

typedef struct {
    const char *name; /* must outlive the writer */
    guint width;      /* in characters */
} XlsxColumn;

/* Writes the header. Each of these calls fails with FAULT_TOO_LARGE past a sheet's limits. */
XlsxWriter *xlsx_writer_new(const XlsxColumn *columns, guint count, Fault **fault);
void xlsx_writer_free(XlsxWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(XlsxWriter, xlsx_writer_free)

/* A row is a cell for each column, and then its end, which appends what is ready to `output`. */
bool xlsx_writer_add_cell(XlsxWriter *writer, XlsxKind kind, Span text, Fault **fault);
void xlsx_writer_end_row(XlsxWriter *writer, GString *output);

/* Appends the rest. Without this the zip has no directory, so it cannot pass for whole. */
bool xlsx_writer_finish(XlsxWriter *writer, GString *output, Fault **fault);
