/* What a request consists of. Only request.c and request_intake.c include this. */
#pragma once

#include "src/core/channel.h"
#include "src/record/body_source.h"
#include "src/service/body_buffer.h"
#include "src/service/reply_body.h"
#include "src/service/request_private.h"

typedef enum {
    REQUEST_NEW,
    REQUEST_RECEIVING, /* admitted, and its body is on the way */
    REQUEST_WAITING,   /* submitted, and held by a runner */
    REQUEST_RUNNING,   /* on a connection */
    REQUEST_STREAMING, /* likewise, and its reply has begun */
    REQUEST_FINISHED,
} RequestState;

struct Request {
    RequestState state;
    guint references; /* its caller holds one, and it holds one itself until it has finished */
    RequestTimes times;
    GList drain_link; /* in the service's `admitted` */

    const RequestCallbacks *callbacks; /* NULL once the caller has gone */
    void *data;
    Withdraw *withdraw;
    void *runner;
    Fallback *fallback;

    Admission admission;
    NameWait *name_wait; /* while its pending admission cannot resume */
    BodyBuffer body;     /* has a spool only if the body is wanted, and comes in pieces */
    int64_t body_size;
    int64_t reserved_records; /* of its tenant's max_rate */
    SpoolSource body_source;
    WriteRequest write;

    GString *members;
    Spool *databases; /* of a routed request: the members of that object in its reply */
    ReplyFormat row_format;
    GString *rows; /* these two are NULL unless rows are expected */
    Channel *row_channel;
    ReplyBody *reply_body; /* for request_read, after the channel */
};

void request_set_state(Request *request, RequestState next);

static inline uint64_t request_sent_size(const Request *request)
{
    return MAX(request->admission.spec.declared_size, (uint64_t)request->body_size);
}

static inline bool request_is_cancelled_by_operator(const Request *request)
{
    const Admission *parent = request->admission.spec.parent;
    return request->admission.is_cancelled_by_operator ||
           (parent && parent->is_cancelled_by_operator);
}
