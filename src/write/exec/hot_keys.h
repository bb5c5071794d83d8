/*
 * Many changes to a few keys, on an engine that keeps every version of a row until the commit.
 * There each change steps over all those before it, which takes quadratic time.
 *
 * So the changes are tried in blocks that are rolled back, which checks and counts each as it would
 * be alone. Only those that nothing has overwritten are carried into the next block, and kept.
 */
#pragma once

#include "src/write/exec/multi_row.h"

/* Sends the rows one by one, and gives each its own result. */
typedef bool SendInOrder(SendContext *context, Row **rows, size_t count, Fault **fault);

/* How many of the last rows repeat their keys enough for hot_keys_send to pay; usually none. */
size_t hot_keys_count_at_end(Row *const *rows, size_t count);

bool hot_keys_send(SendContext *context, Row **rows, size_t count, SendInOrder *send,
                   Fault **fault);
