/* A client's socket, with or without TLS. No call blocks. */
#pragma once

#include "src/core/span.h"
#include "src/net/tls.h"

typedef struct {
    int descriptor;
    SSL *tls; /* or NULL */
} ClientSocket;

/* What a read or a write returns in place of a count. */
enum {
    SOCKET_ENDED = 0, /* by the client, or by an error */
    SOCKET_AWAITS_INPUT = -1,
    SOCKET_AWAITS_ROOM = -2, /* also from a read, during the handshake */
};

/* With less room than one TLS record, a read would keep bytes back that no event announces. */
enum {
    SOCKET_SMALLEST_READ = SSL3_RT_MAX_PLAIN_LENGTH
};

/* Takes the descriptor, also if it fails. `context` is NULL for plain text. */
bool client_socket_init(ClientSocket *socket, int descriptor, SSL_CTX *context);
/* For a protocol that asks for TLS in clear. */
bool client_socket_start_tls(ClientSocket *socket, SSL_CTX *context);
void client_socket_close(ClientSocket *socket);

ssize_t client_socket_read(ClientSocket *socket, char *buffer, size_t size);
/* After SOCKET_AWAITS_ROOM, the next write must start with the same bytes. */
ssize_t client_socket_write(ClientSocket *socket, Span bytes);
/* Tells the client that it has been sent everything. */
void client_socket_end_output(ClientSocket *socket);
