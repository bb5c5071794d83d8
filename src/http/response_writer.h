/* Turns one response into the bytes to send, as there is room for them. It does no I/O. */
#pragma once

#include "src/http/request_reader.h"

typedef struct ResponseWriter ResponseWriter;

ResponseWriter *response_writer_new(void);
void response_writer_free(ResponseWriter *writer);

/* Asks the client for its body. */
void response_writer_continue(ResponseWriter *writer);

/* Once. `is_last` tells the client that the connection will close. */
void response_writer_start(ResponseWriter *writer, const HttpResponse *response,
                           const HttpFraming *request, bool is_last);

typedef enum {
    OUTPUT_READY,
    OUTPUT_PAUSED, /* there is no response yet, or its stream has paused */
    OUTPUT_COMPLETE,
    OUTPUT_CUT, /* the stream broke off, which only closing the connection can show */
} HttpOutput;

/* With OUTPUT_READY, `bytes` are the next to go. They are offered again until they are consumed. */
HttpOutput response_writer_peek(ResponseWriter *writer, Span *bytes);
void response_writer_consume(ResponseWriter *writer, size_t size);
