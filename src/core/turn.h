/* A fair lock for each name: threads get their turns in the order of asking. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Turn Turn;

/* Joins the end of that queue. */
Turn *turn_request(const char *name);

/* The same, for a turn that comes as soon as all those ahead of it are shared too. */
Turn *turn_request_shared(const char *name);

/* Whether the turn has come, after waiting at most `timeout` for it. */
bool turn_wait(Turn *turn, GTimeSpan timeout);

/* Leaves the queue, whether or not the turn had come. */
void turn_end(Turn *turn);
