/* What a session needs of a transport: one attempt at a request. The session judges the outcome. */
#pragma once

#include "src/pipeline/session.h"

enum {
    TICK_MILLISECONDS = 100,
    TRANSPORT_BUFFER_SIZE = 256 * 1024,
};

typedef struct {
    const SessionRequest *request;
    int64_t sent;
    bool succeeded; /* the transport sets this before it passes on any of the reply */
    Reply *reply;
    Fault *fault; /* from this side, not from the service */
} Attempt;

/* The body's next bytes. Returns the count, 0 at the end, or -1. */
ssize_t attempt_read_body(Attempt *attempt, char *buffer, size_t size);

/* Takes the reply's next bytes. */
bool attempt_receive(Attempt *attempt, Span bytes);

typedef enum {
    ATTEMPT_REPLIED,
    ATTEMPT_NOT_STARTED, /* its fault says why */
    ATTEMPT_GIVEN_UP,    /* by the ticker, or because one of the two functions above failed */
    ATTEMPT_BROKEN,      /* the reply did not come, or not all of it */
} AttemptEnd;

typedef struct {
    AttemptEnd (*run)(void *state, Attempt *attempt); /* on several threads at once */
    void (*free)(void *state);
} SessionTransport;

/* Takes `state`. `database` may be NULL. */
Session *session_new(const SessionTransport *transport, void *state, const char *database,
                     const Observer *observer);
