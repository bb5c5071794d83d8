/*
 * Cancels a client's statement. The client keeps its connection until the server has had the
 * request, so that it cannot hit the next client's statement.
 */
#pragma once

#include "src/pgwire/client.h"

/* Closes `sender` once it is done, which is how a client learns that. */
void cancel_take_request(WireClient *sender, Span body);

/* `sender` may be NULL. */
void cancel_on_server(WireClient *target, WireClient *sender);
