/* Writes an endless stream as a series of requests that each take effect once. */
#pragma once

#include "src/pipeline/session.h"

typedef struct {
    const Observer *observer;
    SessionRequest *request; /* sent again for each batch, with another body and key */
    WriteOptions options;    /* the request's, parsed */
    GTimeSpan flush_interval;
    const char *input_name;
    int input;
    int signals; /* a non-blocking signalfd, for the signals that ask it to stop */

    /* Gets each batch's reply, and that of any other request that fails. False stops the stream. */
    bool (*handle_reply)(void *context, const SessionRequest *request, const Reply *reply,
                         const InputOrigin *origin);
    void *context;
} FollowSettings;

/*
 * Runs until the input ends, a signal comes or a batch fails. Adds what was written to `*total`.
 * Sets the fault only for a failure that no reply has shown. Never gives OUTCOME_RETRY.
 */
Outcome follow_stream(const FollowSettings *settings, Counts *total, Fault **fault);
