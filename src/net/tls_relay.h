/*
 * The state of TLS cannot leave its process. A daemon that has been taken over therefore goes on
 * decrypting for the clients that it had, and passes their bytes to and from its successor.
 */
#pragma once

#include "src/net/client_socket.h"

typedef struct TlsRelay TlsRelay;

TlsRelay *tls_relay_new(void);

/*
 * Returns the socket on which the client is to be served in clear, for the caller to close; or -1.
 * The client is borrowed until tls_relay_free, and is not touched before tls_relay_run.
 */
int tls_relay_add(TlsRelay *relay, ClientSocket *client);

/* Returns once each connection has ended, at one end or the other. */
void tls_relay_run(TlsRelay *relay);

void tls_relay_free(TlsRelay *relay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlsRelay, tls_relay_free)
