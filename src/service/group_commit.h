/*
 * Group commit. Small writes with equal options share a queue. One that finds its queue idle goes
 * at once; those that come while a write is in flight go together in the next. Loop thread only.
 */
#pragma once

#include "src/service/service.h"

GroupCommit *group_commit_new(struct event_base *loop);

/* Only when it is running nothing. */
void group_commit_free(GroupCommit *group_commit);

/* Writes and finishes the request: with others, or else as dispatch_request does. */
void group_commit_run(GroupCommit *group_commit, Request *request);
