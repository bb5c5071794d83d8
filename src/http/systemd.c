#include "src/http/systemd.h"

#include <systemd/sd-daemon.h>

/* The next release finds them by this name. */
#define STORED_NAME "listener"

static const GTimeSpan LONGEST_REMOVAL = 5 * G_TIME_SPAN_SECOND;

/* FDSTORE is the store's size. Before version 254 of systemd, the unit has to set it. */
static bool has_store(void)
{
    const char *size = g_getenv("FDSTORE");

    return size && g_ascii_strtoull(size, NULL, 10) > 0 && g_getenv("NOTIFY_SOCKET");
}

SocketKeeper systemd_take_listeners(SocketSet *set)
{
    SocketKeeper keeper = has_store() ? KEPT_IN_STORE : KEPT_BY_NOBODY;
    g_auto(GStrv) names = NULL;
    int count = sd_listen_fds_with_names(true, &names);
    bool has_stored = false;

    for (int i = 0; i < count; i++) {
        ListeningSocket listener = { SD_LISTEN_FDS_START + i };
        if (g_str_equal(names[i], STORED_NAME)) {
            listener.owns_file = sd_is_socket_unix(listener.descriptor, 0, -1, NULL, 0) > 0;
            has_stored = true;
        } else {
            keeper = KEPT_BY_SOCKET_UNIT;
        }
        g_array_append_val(set->listeners, listener);
    }
    /* Otherwise an address that the configuration no longer has would stay in use. */
    if (has_stored) {
        sd_notify(false, "FDSTOREREMOVE=1\nFDNAME=" STORED_NAME);
        sd_notify_barrier(false, (uint64_t)LONGEST_REMOVAL);
    }
    return keeper;
}

void systemd_store_listeners(const SocketSet *set)
{
    for (guint i = 0; i < set->listeners->len; i++) {
        const int *descriptor = &g_array_index(set->listeners, ListeningSocket, i).descriptor;
        int result =
            sd_pid_notify_with_fds(0, false, "FDSTORE=1\nFDNAME=" STORED_NAME, descriptor, 1);
        if (result < 0)
            g_warning("cannot give systemd a socket to keep: %s", g_strerror(-result));
    }
}
