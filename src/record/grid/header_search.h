/* Which row is the header, where no option says. */
#pragma once

#include "src/record/grid/row_queue.h"

/*
 * Sets `*index` to the header's place in the queue, which must not be empty. The rows before it are
 * titles. Fails with FAULT_BAD_INPUT if the header, or a row above it, may be a record.
 */
bool header_search(RowQueue *queue, const Input *input, size_t *index, Fault **fault);
