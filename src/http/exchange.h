/* One HTTP request and its response, as its handler sees them. Loop thread only. */
#pragma once

#include <glib.h>

#include "src/core/span.h"
#include "src/core/stream.h"
#include "src/net/peer.h"

typedef struct Exchange Exchange;

/* Each step may respond, and then only `end` follows. None is called from within exchange_*. */
typedef struct {
    /* The headers have arrived. The result is the other steps' `data`, and is not NULL. */
    void *(*begin)(void *context, Exchange *exchange);
    void (*receive)(void *data, Span part_of_body);
    /* The whole body has arrived. The response may come at any later time. */
    void (*complete)(void *data);
    /* The response is sent, or the client has left or stalled. The exchange is then freed. */
    void (*end)(void *data);
} ExchangeHandler;

/* What is known once the headers have arrived. */
typedef struct {
    const Peer *peer;
    const char *method;
    const char *path;
    uint64_t declared_size; /* of the body; 0 if the client has not announced it */
    bool takes_chunks;      /* the client can tell a response of unknown size from one cut short */
} ExchangeHead;

/* What these return lasts until `end`. */
const ExchangeHead *exchange_head(const Exchange *exchange);
const char *exchange_header(const Exchange *exchange, const char *name);

typedef enum {
    FIELD_PARAMETER,
    FIELD_HEADER,
} HttpFieldKind;

/* Visits the query's decoded parameters, or the headers. */
typedef void FieldVisitor(void *data, Span name, Span value);
void exchange_visit(const Exchange *exchange, HttpFieldKind kind, FieldVisitor *visit, void *data);

typedef struct {
    unsigned status;
    const char *headers[5][2]; /* name and value; left out if that is NULL */
    GString *text;             /* the body, which is taken; or NULL, and then: */
    StreamReader *read;        /* pauses until exchange_wake; never called after `end` */
    void *reader_data;
    uint64_t size; /* 0 if it is not known */
} HttpResponse;

/* Once. A stream must wait for `complete`. */
void exchange_respond(Exchange *exchange, const HttpResponse *response);
void exchange_wake(Exchange *exchange);
