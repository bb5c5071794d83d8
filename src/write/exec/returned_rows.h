/* The rows that statements send back become the reply's `returned`. */
#pragma once

#include "src/write/plan/plan.h"
#include "src/write/result_builder.h"

typedef struct ReturnedRows ReturnedRows;

ReturnedRows *returned_rows_new(ResultBuilder *builder, BinaryFormat binary_format);
void returned_rows_free(ReturnedRows *returned);

/* The sink for this plan's rows, until the next call. NULL if `returned` is, or it has none. */
RowSink *returned_rows_sink(ReturnedRows *returned, const Plan *plan);

/* Whether the sink for one plan would also serve the other. */
bool returned_rows_alike(const Plan *a, const Plan *b);

/* For dropping the rows of a statement that is undone. */
int64_t returned_rows_mark(const ReturnedRows *returned);
void returned_rows_rewind(ReturnedRows *returned, int64_t mark);
