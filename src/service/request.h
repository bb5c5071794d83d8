/*
 * A request to the service, as its caller sees it. Loop thread only.
 *
 * A caller goes through request_new, request_set_option, request_admit, request_append_body and
 * request_submit, and ends with request_free. If a step refuses the request, the caller gets the
 * reply from inside that call, and skips the steps that are left.
 */
#pragma once

#include "src/core/stream.h"
#include "src/service/admission.h"

typedef enum {
    REPLY_JSON, /* the result, as one object */
    REPLY_NDJSON_ROWS,
    REPLY_CSV_ROWS,
    REPLY_XLSX_ROWS,
    REPLY_BYTES, /* sent as rows are */
} ReplyFormat;

typedef struct {
    Outcome outcome; /* success for rows, though request_read may yet cut them short */
    const Fault *fault;
    ReplyFormat format;
    GString *text; /* the whole body, which the caller takes; or NULL, for request_read */
    uint64_t size; /* of what request_read will give; 0 if that is not known */
} RequestReply;

typedef struct {
    /* Called once. The request has finished, unless the reply is a stream of rows. */
    void (*reply)(void *data, const RequestReply *reply);
    /* A stream has more to read, or its request has finished. */
    void (*wake)(void *data);
} RequestCallbacks;

/* Copies the text in `spec`. `callbacks` must last until request_free. */
Request *request_new(Service *service, const RequestSpec *spec, const RequestCallbacks *callbacks,
                     void *data);

/* No callback follows. A request that has not finished is cancelled. */
void request_free(Request *request);

/* Copies both, for request_admit to check. */
void request_set_option(Request *request, Span name, Span value);

/* Decides all that can be decided before the body. Returns false if it refused the request. */
bool request_admit(Request *request);

/* Fails it for the caller's own reason, before request_submit. An unknown client is not told it. */
void request_refuse(Request *request, Fault *taken);

/* For a request whose spec has no `source`. */
void request_append_body(Request *request, Span bytes);

/* Runs an admitted request whose body is complete. */
void request_submit(Request *request);

/* In place of request_submit, where the caller has replied by itself. Only logs and counts it. */
void request_dismiss(Request *request);

/*
 * Rolls back whatever it has not committed. It finishes now or when its worker is done, with the
 * usual callbacks, and only then is a borrowed body free again.
 */
void request_cancel(Request *request);

/* Reads a reply that has no `text`. A worker that prints rows waits for them to be read. */
StreamReader request_read;

/* Why a finished request failed, as after STREAM_CUT; or NULL. */
const Fault *request_fault(const Request *request);

const Admission *request_admission(const Request *request);
