/* A reply of the service as an HTTP response: its status and headers. */
#pragma once

#include "src/http/exchange.h"
#include "src/http/route.h"
#include "src/service/request.h"

/* An exchange, and the request that was made of it. */
typedef struct {
    Exchange *exchange;
    const Route *route; /* NULL if the path has none */
    Request *request;
} HttpCall;

/* Their data is an HttpCall. */
extern const RequestCallbacks response_callbacks;

/* Status 200, for what the server answers itself. Takes the text, and dismisses the request. */
void response_send_text(const HttpCall *call, const char *content_type, GString *text);
