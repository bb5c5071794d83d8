/*
 * Threads for whatever blocks. A job never queues behind another: if no thread is idle, one is
 * made, so a hung database holds only its own. The connection budget is what bounds their number.
 */
#pragma once

#include <event2/event.h>

#include "src/core/fault.h"

typedef struct CompletionQueue CompletionQueue;

typedef void Callback(void *data);

/* All but completion_queue_post are for the thread that runs `loop`, which needs no locking of its
 * own.
 */
CompletionQueue *completion_queue_new(struct event_base *loop, Fault **fault);

/* Waits for the jobs that still run, and makes the calls that are still due on the loop. */
void completion_queue_free(CompletionQueue *pool);

/* Calls `work` on a worker, which owns `data` meanwhile, and then `done` on the loop. */
void thread_pool_run(CompletionQueue *pool, Callback *work, Callback *done, void *data);

/* Any thread. Calls `callback` on the loop, in order, and before the posting job's `done`. */
void completion_queue_post(CompletionQueue *pool, Callback *callback, void *data);
