#include "src/net/client_socket.h"

#include <errno.h>
#include <limits.h>
#include <openssl/err.h>
#include <sys/socket.h>
#include <unistd.h>

bool client_socket_start_tls(ClientSocket *socket, SSL_CTX *context)
{
    socket->tls = SSL_new(context);
    if (!socket->tls || !SSL_set_fd(socket->tls, socket->descriptor))
        return false;
    SSL_set_accept_state(socket->tls);
    return true;
}

bool client_socket_init(ClientSocket *socket, int descriptor, SSL_CTX *context)
{
    *socket = (ClientSocket){ descriptor };
    if (!context || client_socket_start_tls(socket, context))
        return true;
    client_socket_close(socket);
    return false;
}

void client_socket_close(ClientSocket *socket)
{
    SSL_free(socket->tls);
    close(socket->descriptor);
}

static ssize_t tls_result(const ClientSocket *socket, int result)
{
    switch (SSL_get_error(socket->tls, result)) {
    case SSL_ERROR_NONE:
        return result;
    case SSL_ERROR_WANT_READ:
        return SOCKET_AWAITS_INPUT;
    case SSL_ERROR_WANT_WRITE:
        return SOCKET_AWAITS_ROOM;
    default:
        return SOCKET_ENDED;
    }
}

static ssize_t plain_result(ssize_t result, ssize_t if_blocked)
{
    if (result >= 0)
        return result;
    return errno == EAGAIN || errno == EINTR ? if_blocked : SOCKET_ENDED;
}

ssize_t client_socket_read(ClientSocket *socket, char *buffer, size_t size)
{
    if (!socket->tls)
        return plain_result(recv(socket->descriptor, buffer, size, 0), SOCKET_AWAITS_INPUT);
    /* The thread's errors are shared, and another client's would be taken for this one's. */
    ERR_clear_error();
    return tls_result(socket, SSL_read(socket->tls, buffer, (int)MIN(size, INT_MAX)));
}

ssize_t client_socket_write(ClientSocket *socket, Span bytes)
{
    if (!socket->tls)
        return plain_result(send(socket->descriptor, bytes.data, bytes.size, MSG_NOSIGNAL),
                            SOCKET_AWAITS_ROOM);
    ERR_clear_error();
    return tls_result(socket, SSL_write(socket->tls, bytes.data, (int)MIN(bytes.size, INT_MAX)));
}

void client_socket_end_output(ClientSocket *socket)
{
    if (socket->tls)
        SSL_shutdown(socket->tls);
    shutdown(socket->descriptor, SHUT_WR);
}
