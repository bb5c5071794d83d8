/* Reads one HTTP request as its bytes arrive, through http-parser. It does no I/O. */
#pragma once

#include "src/core/fault.h"
#include "src/http/exchange.h"

typedef struct RequestReader RequestReader;

/* `max_header` bounds the line and headers, and is shared by all readers of the process. */
void request_reader_set_limit(uint32_t max_header);

RequestReader *request_reader_new(const Peer *peer);
void request_reader_free(RequestReader *reader);

typedef enum {
    PIECE_NONE, /* more input is needed */
    PIECE_HEADERS,
    PIECE_PART_OF_BODY,
    PIECE_END,     /* what is left of the input belongs to the next request */
    PIECE_INVALID, /* at any point; see request_reader_refusal */
} HttpPiece;

/* Moves `input` past the next piece. `part_of_body` points into it. */
HttpPiece request_reader_next(RequestReader *reader, Span *input, Span *part_of_body);

/* How many of the bytes to come are sure to be this request's body. */
uint64_t request_reader_body_ahead(const RequestReader *reader);

typedef struct {
    unsigned status;
    FaultCode code;
    const char *cause;
} HttpRefusal;

HttpRefusal request_reader_refusal(const RequestReader *reader);

/* How the request is carried, which matters to its connection alone. */
typedef struct {
    bool has_body;
    bool expects_continue;
    bool keeps_alive;
    bool closes_by_default; /* as in HTTP/1.0 */
    bool wants_no_body;     /* in the response */
} HttpFraming;

/* The rest is for use after PIECE_HEADERS. */
const HttpFraming *request_reader_framing(const RequestReader *reader);
const ExchangeHead *request_reader_head(const RequestReader *reader);
const char *request_reader_header(const RequestReader *reader, const char *name);
void request_reader_visit(const RequestReader *reader, HttpFieldKind kind, FieldVisitor *visit,
                          void *data);
