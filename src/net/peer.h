/* Who is at the other end of a client's connection, as the kernel tells it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    TRANSPORT_UNIX,
    TRANSPORT_LOOPBACK, /* TCP without TLS, to a listener that only this machine can reach */
    TRANSPORT_TCP,      /* the same, to any other listener */
    TRANSPORT_TLS,
} Transport;

typedef struct {
    Transport transport;
    bool surplus; /* accepted only to be told that there is no room */

    /* For TRANSPORT_UNIX alone. */
    uid_t uid;
    gid_t gid;
    gid_t *other_groups;
    size_t other_group_count;
} Peer;

/* The clients that are connected, over all listeners. */
typedef struct {
    int64_t limit;  /* on `connected`, as lowered to leave each client a file for its spool */
    int64_t wanted; /* before it was lowered; or NO_LIMIT */
    unsigned connected;
    unsigned without_spool; /* of those */
    unsigned surplus;
} PeerCount;

bool peer_identify(Peer *peer, int socket);
void peer_clear(Peer *peer);
bool peer_in_group(const Peer *peer, gid_t group);
