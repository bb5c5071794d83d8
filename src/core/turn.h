/* Queues, each known by a name, in which threads wait for their turn. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Turn Turn;

/* Joins the end of that queue. */
Turn *turn_request(const char *name);

/* Whether it has come, after waiting at most `patience` for it. */
bool turn_wait(Turn *turn, GTimeSpan timeout);

/* Leaves the queue, whether or not the turn had come. */
void turn_end(Turn *turn);
