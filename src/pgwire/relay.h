/* Moves a client from state to state, as its messages and its server's come. */
#pragma once

#include "src/pgwire/client.h"

/* The callback of both of its sockets. It frees a client that has finished closing. */
void relay_advance(void *data);
