#include "pool/driver/hive/wire.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

enum {
    POLL_MILLISECONDS = 100
};

bool hive_wire_break(HiveWire *wire, FaultCode code, const char *message, Fault **fault)
{
    wire->connection->broken = true;
    return fault_set(fault, code, "%s", message);
}

bool hive_wire_fail_protocol(HiveWire *wire, Fault **fault)
{
    return hive_wire_break(wire, FAULT_UNAVAILABLE, "the reply is not in HiveServer2's protocol",
                           fault);
}

static bool fail_lost(HiveWire *wire, Fault **fault)
{
    return hive_wire_break(wire, FAULT_UNAVAILABLE, "the connection to Hive is lost", fault);
}

static bool check_time(HiveWire *wire, Fault **fault)
{
    const Connection *connection = wire->connection;
    gint64 now = g_get_monotonic_time();

    if (connection->interrupted && !wire->interrupted_at)
        wire->interrupted_at = now;
    if (wire->interrupted_at && now - wire->interrupted_at >= wire->interrupt_grace)
        return hive_wire_break(wire, FAULT_UNAVAILABLE, "the wait for Hive was interrupted", fault);
    if ((connection->deadline && now >= connection->deadline) ||
        (wire->deadline && now >= wire->deadline))
        return hive_wire_break(wire, FAULT_TIMEOUT, "Hive did not answer in time", fault);
    return true;
}

static bool await(HiveWire *wire, short events, Fault **fault)
{
    while (check_time(wire, fault)) {
        if (poll(&(struct pollfd){ wire->socket, events }, 1, POLL_MILLISECONDS) > 0)
            return true;
    }
    return false;
}

/* Gives 0, an errno, or -1 with a fault. */
static int connect_to(HiveWire *wire, const struct addrinfo *address, Fault **fault)
{
    int error = 0;

    if (wire->socket >= 0)
        close(wire->socket);
    wire->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (wire->socket < 0 ||
        (connect(wire->socket, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS))
        return errno;
    if (!await(wire, POLLOUT, fault))
        return -1;
    setsockopt(wire->socket, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    setsockopt(wire->socket, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
    getsockopt(wire->socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof error });
    return error;
}

bool hive_wire_connect(HiveWire *wire, const char *host, int port, Fault **fault)
{
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *addresses;
    int error =
        getaddrinfo(host, service, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &addresses);

    if (error)
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot find host %s: %s", QUOTED(host),
                         gai_strerror(error));
    error = EHOSTUNREACH;
    for (const struct addrinfo *next = addresses; next && error > 0; next = next->ai_next)
        error = connect_to(wire, next, fault);
    freeaddrinfo(addresses);
    if (error > 0)
        fault_set(fault, FAULT_UNAVAILABLE, "cannot connect to Hive at %s, port %d: %s",
                  QUOTED(host), port, g_strerror(error));
    return error == 0;
}

/* Follows a call that moved nothing: waits until it is worth repeating, or fails. */
static bool await_retry(HiveWire *wire, int result, short events, Fault **fault)
{
    if (!wire->tls)
        return result < 0 && (errno == EAGAIN || errno == EINTR) ? await(wire, events, fault)
                                                                 : fail_lost(wire, fault);
    int error = SSL_get_error(wire->tls, result);
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE)
        return await(wire, error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, fault);

    long verdict = SSL_get_verify_result(wire->tls);
    const char *reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                              : ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    fail_lost(wire, fault);
    if (reason)
        fault_prefix(fault, "TLS failed, %s: ", reason);
    return false;
}

bool hive_wire_start_tls(HiveWire *wire, const char *host, const char *ca_file, Fault **fault)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());

    if (context && (ca_file ? SSL_CTX_load_verify_file(context, ca_file)
                            : SSL_CTX_set_default_verify_paths(context)))
        wire->tls = SSL_new(context);
    SSL_CTX_free(context);
    ERR_clear_error();
    if (!wire->tls || !SSL_set1_host(wire->tls, host) || !SSL_set_fd(wire->tls, wire->socket))
        return fault_set(fault, FAULT_UNAVAILABLE, "cannot set up TLS with the CAs of %s",
                         ca_file ? QUOTED(ca_file) : "the system");
    SSL_set_verify(wire->tls, SSL_VERIFY_PEER, NULL);
    SSL_set_min_proto_version(wire->tls, TLS1_2_VERSION);
    if (!g_hostname_is_ip_address(host))
        SSL_set_tlsext_host_name(wire->tls, host);
    for (int result; (result = SSL_connect(wire->tls)) <= 0;) {
        if (!await_retry(wire, result, POLLIN, fault))
            return false;
    }
    return true;
}

void hive_wire_close(HiveWire *wire)
{
    SSL_free(wire->tls);
    if (wire->socket >= 0)
        close(wire->socket);
    if (wire->unwrapped)
        g_string_free(wire->unwrapped, true);
    g_clear_pointer(&wire->kerberos, hive_kerberos_free);
}

bool hive_wire_send(HiveWire *wire, Span message, Fault **fault)
{
    if (wire->connection->broken)
        return fail_lost(wire, fault);
    for (size_t done = 0; done < message.size;) {
        int size = (int)MIN(message.size - done, INT_MAX);
        int sent = wire->tls ? SSL_write(wire->tls, message.data + done, size)
                             : (int)send(wire->socket, message.data + done, size, MSG_NOSIGNAL);
        if (sent <= 0 && !await_retry(wire, sent, POLLOUT, fault))
            return false;
        done += MAX(sent, 0);
    }
    return true;
}

static bool fill_buffer(HiveWire *wire, Fault **fault)
{
    if (!check_time(wire, fault))
        return false;
    int got = wire->tls ? SSL_read(wire->tls, wire->buffer, sizeof wire->buffer)
                        : (int)recv(wire->socket, wire->buffer, sizeof wire->buffer, 0);
    wire->start = 0;
    wire->end = MAX(got, 0);
    return got > 0 || await_retry(wire, got, POLLIN, fault);
}

bool hive_wire_receive(HiveWire *wire, void *bytes, size_t size, Fault **fault)
{
    for (size_t done = 0, part; done < size; done += part, wire->start += part) {
        if (wire->start == wire->end && !fill_buffer(wire, fault))
            return false;
        part = MIN(size - done, wire->end - wire->start);
        memcpy((char *)bytes + done, wire->buffer + wire->start, part);
    }
    return true;
}
