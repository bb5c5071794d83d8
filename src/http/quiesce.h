/*
 * Brings about a moment at which no request is running and no transaction is open, without refusing
 * or cancelling any. New work is held back for a short pause. If the work in hand outlasts that,
 * everything is served for a while before the next pause. Loop thread only.
 */
#pragma once

#include "src/http/frontend.h"

#define QUIESCE_LONGEST_PAUSE (2 * G_TIME_SPAN_SECOND)

typedef struct Quiesce Quiesce;

/* Called once, and may free the Quiesce. If `is_quiet`, everything stays held. */
typedef void QuiesceCallback(void *data, bool is_quiet);

/* A quiet moment counts once it has lasted for `least_quiet`. `patience` may be NO_LIMIT. */
Quiesce *quiesce_start(struct event_base *loop, Frontend *frontend, GTimeSpan least_quiet,
                       GTimeSpan patience, QuiesceCallback *done, void *data);

/* Unless the quiet moment has come, what is held is served again. */
void quiesce_free(Quiesce *quiesce);
