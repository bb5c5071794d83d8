/*
 * Merged commits. Small requests with equal options form a lane. One that finds its lane idle goes
 * at once; those that come while a write is in flight go together in the next. Loop thread only.
 */
#pragma once

#include "src/service/request.h"

Merger *merger_new(struct event_base *loop);

/* Only when it is running nothing. */
void merger_free(Merger *merger);

/* Writes and finishes the ticket: with others, or else by `alone`. */
void merger_run(Merger *merger, Ticket *ticket, TicketWork *alone);
