/*
 * The merge_commits setting. Small writes with equal options share a queue. One that finds it idle
 * goes at once; those that come meanwhile go together next, in group_write.c. Loop thread only.
 */
#pragma once

#include "src/service/service.h"

/* The table of a service's queues. Free it only when it is running nothing. */
GHashTable *group_commit_queues_new(void);

/* Writes and finishes the request: with others, or else as dispatch_request does. */
void group_commit_run(Request *request);
