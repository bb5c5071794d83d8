/*
 * Throws away what refused clients are still sending. Many read no response until they have sent
 * the whole request, and a closed socket would give them an I/O error in place of the reason.
 */
#pragma once

#include <event2/event.h>

typedef struct Linger Linger;

Linger *linger_new(struct event_base *loop);
void linger_free(Linger *linger);

/* Keeps a duplicate of the socket for a while, unless there are too many already. */
void linger_add(Linger *linger, int socket);
