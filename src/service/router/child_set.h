/* Runs a child request for each route, several at a time. Loop thread only. */
#pragma once

#include "src/service/request_private.h"
#include "src/service/router/split.h"

typedef struct ChildSet ChildSet;

/* Completes the parent's result, and then calls `done`, never from inside this call. */
ChildSet *child_set_start(Request *parent, const Split *split, Callback *done, void *data);

/* Once the parent is cancelled. `done` follows as usual. */
void child_set_cancel(ChildSet *set);

/* Only once it is done. */
void child_set_free(ChildSet *set);
