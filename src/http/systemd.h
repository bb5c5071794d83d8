/* The two ways in which systemd keeps listeners open while no daemon runs. */
#pragma once

#include "src/net/socket_set.h"

typedef enum {
    KEPT_BY_NOBODY,
    KEPT_BY_SOCKET_UNIT, /* which has made them, and owns their files */
    KEPT_IN_STORE,       /* the service's file descriptor store, which each daemon fills */
} SocketKeeper;

/* Adds the listeners that this process was started with, and empties the store. */
SocketKeeper systemd_take_listeners(SocketSet *set);

/* They stay there until the service is stopped, and so through a restart or a crash. */
void systemd_store_listeners(const SocketSet *set);
