/*
 * Passes clients from one WireServer to the next, which may be in another process and of a later
 * release. A client that holds no connection is no more than its socket and its saved session.
 */
#pragma once

#include "src/net/socket_set.h"
#include "src/pgwire/server.h"

/* Moves them to `set`. Those that are pinned or closing stay. */
void handover_release_clients(WireServer *server, SocketSet *set);

/* Before the server has clients of its own. Each transaction is admitted by its configuration. */
void handover_resume_clients(WireServer *server, SocketSet *set);

/* The state of TLS cannot leave its process, so those clients are told that the daemon stops. */
void handover_dismiss_tls_clients(SocketSet *set);
