/*
 * A relay passes a client's messages to the server and back, in the server's own protocol. It takes
 * a connection's socket from the driver, and has it until connection_clean.
 */
#pragma once

#include "pool/driver/driver.h"

/* The first member of what a relay keeps with a connection between checkouts. */
struct RelayState {
    /* On the loop, before any other thread uses the connection. */
    void (*unwatch)(RelayState *state);
    /* On any thread, after that. */
    void (*free)(RelayState *state);
};

typedef struct {
    int descriptor;      /* it does not block */
    void *tls;           /* OpenSSL's SSL, or NULL */
    bool is_wrapped;     /* GSSAPI encrypts it, in packets that each follow their length */
    uint32_t process_id; /* the server's */
} RelaySocket;

struct RelaySupport {
    /* Blocks. Makes the session as a login and `init_sql` leave it, without Penstock's settings. */
    bool (*begin)(Connection *connection, const char *init_sql, RelaySocket *socket, Fault **fault);
    /* What the server had reported of a setting by then, or NULL. */
    const char *(*parameter)(const Connection *connection, const char *name);
    /* These turn bytes into one packet and back. NULL if that fails. */
    GBytes *(*wrap)(Connection *connection, Span bytes);
    GBytes *(*unwrap)(Connection *connection, Span packet);
    /* Blocks until the server has been told to cancel. The relay goes on meanwhile. */
    void (*cancel)(const Connection *connection);
};

static inline void connection_unwatch(Connection *connection)
{
    if (connection && connection->relay)
        connection->relay->unwatch(connection->relay);
}
