/* The rows that statements send back become the reply's `returned`. */
#pragma once

#include "src/write/plan/plan.h"
#include "src/write/result_builder.h"

typedef struct Returned Returned;

Returned *returned_new(Tally *tally, BinaryFormat binary_format);
void returned_free(Returned *returned);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Returned, returned_free)

/* The sink for this plan's rows, until the next call. NULL if `returned` is, or it has none. */
RowSink *returned_sink(Returned *returned, const Plan *plan);

/* Whether the sink for one plan would also serve the other. */
bool returned_alike(const Plan *a, const Plan *b);

int64_t returned_mark(const Returned *returned);
void returned_rewind(Returned *returned, int64_t mark);
