/*
 * Threads for whatever blocks. A job never queues behind another: if no thread is idle, one is
 * made, so a hung database holds only its own. The connection budget is what bounds their number.
 */
#pragma once

#include <event2/event.h>

#include "src/core/fault.h"

typedef struct Workers Workers;

typedef void Callback(void *data);

/* All but workers_post are for the thread that runs `loop`, which needs no locking of its own. */
Workers *workers_new(struct event_base *loop, Fault **fault);

/* Waits for the jobs that still run, and makes the calls that are still due on the loop. */
void workers_free(Workers *workers);

/* Calls `work` on a worker, which owns `data` meanwhile, and then `done` on the loop. */
void workers_run(Workers *workers, Callback *work, Callback *done, void *data);

/* Any thread. Calls `callback` on the loop, in order, and before the posting job's `done`. */
void workers_post(Workers *workers, Callback *callback, void *data);
