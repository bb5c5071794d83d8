/* The ordinary request that writes one route's records to its database. Loop thread only. */
#pragma once

#include "src/service/request_private.h"
#include "src/service/router/split.h"

typedef struct ChildRequest ChildRequest;

/* `wake` is made due whenever child_request_advance has something to do. Borrows all three. */
ChildRequest *child_request_start(const Split *split, const DatabaseRoute *route,
                                  struct event *wake);

/* Only once it has ended. */
void child_request_free(ChildRequest *child);

/* Takes its next step, if it has one. Gives its request once that has ended for good, else NULL. */
Request *child_request_advance(ChildRequest *child);

void child_request_cancel(ChildRequest *child);

/* How many of its bytes it has read, which stays 0 while it waits for a connection. */
int64_t child_request_progress(const ChildRequest *child);
