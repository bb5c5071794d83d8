/*
 * Why the latest streams of rows were cut short. A stream has no place to say so, and its client
 * asks afterwards by the request's id. Loop thread only.
 */
#pragma once

#include "src/core/fault.h"

/* `failures` starts zeroed. */
void stream_failures_add(GQueue *failures, const char *client, const char *id, const Fault *fault);
const Fault *stream_failures_find(const GQueue *failures, const char *client, const char *id);
void stream_failures_clear(GQueue *failures);
