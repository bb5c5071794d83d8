/*
 * The process's threads, for whatever blocks or runs for long. Work never queues behind other work:
 * if no thread is idle, one is started, so a hung database holds only its own. The connection
 * budget is what bounds their number. They take no signals.
 *
 * A caller learns that its work is done either by waiting for a Future, or by being called back on
 * its event loop through a CompletionQueue. The work owns `data` until then.
 */
#pragma once

#include <event2/event.h>

#include "src/core/fault.h"

typedef void Callback(void *data);

typedef struct Future Future;

/* Any thread. Fails with FAULT_UNAVAILABLE if the system refuses another thread. */
Future *thread_pool_start(Callback *work, void *data, Fault **fault);

/* Does not wait. */
bool future_is_done(const Future *future);

/* Waits for the work, and frees the future. Accepts NULL. */
void future_join(Future *future);

/* Only for the thread that runs `loop`, except for completion_queue_post. */
typedef struct CompletionQueue CompletionQueue;

CompletionQueue *completion_queue_new(struct event_base *loop, Fault **fault);

/* Waits for the work that still runs, and makes the calls that are still due. */
void completion_queue_free(CompletionQueue *queue);

/* Calls `work` on a thread, and then `done` on the queue's loop. */
void thread_pool_run(CompletionQueue *queue, Callback *work, Callback *done, void *data);

/* Any thread. Calls `callback` on the loop, in order, and before the posting work's `done`. */
void completion_queue_post(CompletionQueue *queue, Callback *callback, void *data);
