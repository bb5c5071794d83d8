#include "src/net/peer.h"

#include <glib.h>
#include <sys/socket.h>

bool peer_identify(Peer *peer, int socket)
{
    if (peer->transport != TRANSPORT_UNIX)
        return true;

    struct ucred credentials;
    socklen_t size = sizeof credentials;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0)
        return false;
    peer->uid = credentials.uid;
    peer->gid = credentials.gid;

    /* Given no room, the kernel says how much the list needs. */
    size = 0;
    getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    peer->other_groups = g_malloc(size);
    if (size > 0 && getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, peer->other_groups, &size) == 0)
        peer->other_group_count = size / sizeof(gid_t);
    return true;
}

void peer_clear(Peer *peer)
{
    g_clear_pointer(&peer->other_groups, g_free);
}

bool peer_in_group(const Peer *peer, gid_t group)
{
    for (size_t i = 0; i < peer->other_group_count; i++) {
        if (peer->other_groups[i] == group)
            return true;
    }
    return peer->gid == group;
}
