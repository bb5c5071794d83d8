/* Records that were read together, and the rows made of them. */
#pragma once

#include "src/write/plan/plan.h"

typedef struct {
    Chunk *chunk;
    GArray *rows;      /* of Row, one for each record that has been planned */
    GPtrArray *faults; /* that rows point at */
    GPtrArray *plans;  /* that serve one row alone */
} Batch;

Batch *batch_new(void);
void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)
void batch_clear(Batch *batch);

static inline Row *batch_row(const Batch *batch, size_t position)
{
    return &g_array_index(batch->rows, Row, position);
}
