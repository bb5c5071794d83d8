/* The rows that are not blank, with a look ahead. A row is copied only if it is looked ahead at. */
#pragma once

#include "src/record/grid/row.h"
#include "src/record/input_limits.h"
#include "src/record/memory_budget.h"

typedef struct {
    GridSource source;
    const InputLimits *limits;
    GPtrArray *ahead;
    size_t bytes; /* of the rows ahead */
    MemoryBudget budget;
    GridRow latest; /* from the source */
    void *taken;    /* the copy that was last handed out, or NULL */
    bool has_ended;
    Fault *fault; /* why the source ended, if it failed; reported after the rows ahead */
} RowQueue;

void row_queue_init(RowQueue *queue, GridSource source, const InputLimits *limits);
void row_queue_clear(RowQueue *queue);

/* NULL if the source ends or fails before it. Ends the life of the row that was last taken. */
const GridRow *row_queue_peek(RowQueue *queue, size_t index);

/* Whether the rows ahead take so much memory that no more should be looked at. */
bool row_queue_is_full(const RowQueue *queue);

/* Looks ahead at enough rows to judge the layout by. Returns how many there are. */
size_t row_queue_sample(RowQueue *queue);

/* NULL at the end, which queue->fault may explain. The row lasts until the next call. */
const GridRow *row_queue_take(RowQueue *queue);
