/*
 * Notices that a client has left while its input lies unread. libevent cannot tell that from a
 * client that has only finished sending. Loop thread only.
 */
#pragma once

#include <event2/event.h>

#include "src/net/peer.h"

typedef struct HangUps HangUps;
typedef void HangUpCallback(void *data);

/* NULL, with errno, if the system refuses. The callback must unwatch its socket, and no other. */
HangUps *hang_ups_new(struct event_base *loop, HangUpCallback *callback);
void hang_ups_free(HangUps *hang_ups);

void hang_ups_watch(HangUps *hang_ups, int socket, Transport transport, void *data);
void hang_ups_unwatch(HangUps *hang_ups, int socket);
