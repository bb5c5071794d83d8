/* Writes an endless stream, from a pipe or a growing file, as a series of requests that each take
 * effect once. */
#pragma once

#include "src/pipeline/session.h"

typedef struct {
    const Observer *observer;
    SessionRequest *request; /* sent again for each batch, with another body and key */
    WriteOptions options;    /* the request's, parsed */
    GTimeSpan flush_interval;
    const char *input_name; /* of a file, its path */
    int input;              /* of a pipe */
    int signals;            /* a non-blocking signalfd, for the signals that ask it to stop */

    /* These four are for a file. */
    const char
        *position_database; /* whose ledger has the position, if not the session's; or NULL */
    const char *rotated_directory; /* or NULL */
    bool accepts_data_loss;
    bool stops_at_end;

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

/*
 * The same for a file, from the position that the ledger has for it. Whatever it has not written
 * stays in the file, so it never gives OUTCOME_PARTIAL, and may give OUTCOME_RETRY.
 */
Outcome follow_file(const FollowSettings *settings, Counts *total, Fault **fault);
