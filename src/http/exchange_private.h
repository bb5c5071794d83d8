/* An exchange as its connection drives it: bytes in, and bytes out. */
#pragma once

#include <event2/event.h>

#include "src/http/response_writer.h"

/* `wake` is made active whenever there may be new output. */
Exchange *exchange_new(const ExchangeHandler *handler, void *context, const Peer *peer,
                       struct event *wake);
/* Calls the handler's `end`, if it has begun. */
void exchange_free(Exchange *exchange);

/* Moves `input` past all that belongs to this exchange. */
void exchange_feed(Exchange *exchange, Span *input);
bool exchange_wants_input(const Exchange *exchange);
uint64_t exchange_body_ahead(const Exchange *exchange);

ResponseWriter *exchange_output(Exchange *exchange);

/* What becomes of the connection after the response. */
typedef enum {
    SEQUEL_NEXT_REQUEST,
    SEQUEL_CLOSE,
    SEQUEL_LINGER, /* the client may still be sending */
} ExchangeSequel;

ExchangeSequel exchange_sequel(const Exchange *exchange);

/* Has its response close the connection. Only before it is fed. */
void exchange_make_last(Exchange *exchange);
