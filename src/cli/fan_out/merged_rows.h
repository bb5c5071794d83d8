/* Prints several databases' rows as one result, whose first column is the database. */
#pragma once

#include "src/pipeline/session.h"
#include "src/service/request_options.h"

typedef struct MergedRows MergedRows;

/* Borrows the options, which say how to spell values. */
MergedRows *merged_rows_new(RowFormat format, const WriteOptions *options, RowReceiver output);
void merged_rows_free(MergedRows *merged);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MergedRows, merged_rows_free)

/* CSV and workbooks have one header, which must be set before any rows are added. */
bool merged_rows_need_header(const MergedRows *merged);
bool merged_rows_set_header(MergedRows *merged, const TableDescription *result, Fault **fault);

/* `json` holds objects, or is NULL. Adds none of them if they do not fit the header. */
bool merged_rows_add(MergedRows *merged, const char *database, const Spool *json, Fault **fault);
bool merged_rows_finish(MergedRows *merged, Fault **fault);
