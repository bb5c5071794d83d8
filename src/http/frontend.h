/* All that faces a service's clients: its listeners and its two servers. Loop thread only. */
#pragma once

#include "src/http/server.h"
#include "src/service/service.h"

typedef struct Frontend Frontend;

/* Listens, on the sockets of `inherited` where their addresses fit, and changes none of them. */
Frontend *frontend_new(Service *service, const char *socket, SocketSet *inherited, Fault **fault);

/* Whether frontend_new could listen. Serves nobody, and leaves no socket of its own open. */
bool frontend_try(const Config *config, const char *socket, SocketSet *inherited, Fault **fault);

/* Once the start can no longer fail. Empties `inherited`, and serves its clients. */
void frontend_start(Frontend *frontend, SocketSet *inherited, TakeoverHook hook);

/* Once the service has stopped, or before it has run. */
void frontend_free(Frontend *frontend);

/* From now on, each HTTP connection is closed after its next response, and none is held. */
void frontend_end_keep_alive(Frontend *frontend);

/* Makes new work wait, without refusing it. */
void frontend_hold(Frontend *frontend, Hold hold);

bool frontend_has_transactions(const Frontend *frontend);
bool frontend_has_requests(const Frontend *frontend);

void frontend_copy_listeners(const Frontend *frontend, SocketSet *set);

/* Moves them to `set`, and leaves their files in place. */
void frontend_release_listeners(Frontend *frontend, SocketSet *set);

/* Moves the listeners and the clients to `set`, all but those that hold a connection. */
void frontend_release(Frontend *frontend, SocketSet *set);
