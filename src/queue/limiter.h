/* Runs work on threads, a few at a time and in order of arrival. Loop thread only. */
#pragma once

#include "src/core/thread_pool.h"

/* Zero it, and set the first two. */
typedef struct {
    CompletionQueue *completions;
    guint limit;
    guint running;
    GQueue waiting;
} Limiter;

/* As thread_pool_run. */
void limiter_run(Limiter *limiter, Callback *work, Callback *done, void *data);
