/* Serves PostgreSQL's protocol on the sockets that it is given. Loop thread only. */
#pragma once

#include "src/service/service.h"

WireServer *wire_server_new(Service *service);

/* Once the service has stopped. Tells the clients that are left why they are being closed. */
void wire_server_free(WireServer *server);

/* The `accept` of an Acceptor whose data is a WireServer. */
void wire_server_adopt(void *data, int descriptor, Transport transport, bool surplus);

/* While it is holding, a client that begins a transaction waits. */
void wire_server_hold(WireServer *server, bool is_holding);
bool wire_server_has_transactions(const WireServer *server);
