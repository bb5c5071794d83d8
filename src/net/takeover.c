#include "src/net/takeover.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <unistd.h>

/* The number is the protocol's version. A daemon that does not know it answers with an error. */
static const char REQUEST[] = "TAKEOVER /1 HTTP/1.1\r\nHost: penstock\r\n\r\n";

/* Different releases exchange these, so the values and the layout must stay. */
typedef enum {
    PART_LISTENER = 1,
    PART_CLIENT = 2,          /* its text is the input that has been read */
    PART_END = 3,             /* of an offer, its text is the queue's identity */
    PART_REFUSAL = 4,         /* its text is the reason */
    PART_POSTGRES_CLIENT = 5, /* its text is the session, which has a version of its own */
} PartKind;

typedef struct {
    uint16_t kind;
    uint16_t detail; /* a listener's owns_file, or a client's transport */
    uint32_t text_size;
} PartHeader;

G_STATIC_ASSERT(TRANSPORT_UNIX == 0 && TRANSPORT_LOOPBACK == 1 && TRANSPORT_TCP == 2 &&
                TRANSPORT_TLS == 3);

typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
} DescriptorMessage;

bool takeover_is_request(Span input)
{
    return input.size == strlen(REQUEST) && memcmp(input.data, REQUEST, input.size) == 0;
}

/* `descriptor` may be -1. */
static bool send_part(int channel, PartKind kind, unsigned detail, int descriptor, Span text)
{
    PartHeader header = { (uint16_t)kind, (uint16_t)detail, (uint32_t)text.size };
    struct iovec pieces[] = { { &header, sizeof header }, { (char *)text.data, text.size } };
    struct msghdr message = { .msg_iov = pieces, .msg_iovlen = G_N_ELEMENTS(pieces) };
    DescriptorMessage control = { .room = { 0 } };

    if (descriptor >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof descriptor);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return sendmsg(channel, &message, MSG_NOSIGNAL) == (ssize_t)(sizeof header + text.size);
}

static bool send_client(int channel, PartKind kind, HeldClient *client, TlsRelay *relay)
{
    Span state = { 0 };
    if (client->state)
        state.data = g_bytes_get_data(client->state, &state.size);
    if (!client->socket.tls)
        return send_part(channel, kind, client->transport, client->socket.descriptor, state);
    if (!relay)
        return true;

    int in_clear = tls_relay_add(relay, &client->socket);
    if (in_clear < 0)
        return false;
    bool sent = send_part(channel, kind, client->transport, in_clear, state);
    close(in_clear);
    return sent;
}

static bool send_clients(int channel, PartKind kind, GArray *clients, TlsRelay *relay)
{
    for (guint i = 0; i < clients->len; i++) {
        if (!send_client(channel, kind, &g_array_index(clients, HeldClient, i), relay))
            return false;
    }
    return true;
}

/* Descriptors come and go here that max_clients and max_connections do not count. */
static void allow_most_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

bool takeover_send_sockets(int channel, SocketSet *set, TlsRelay *relay)
{
    allow_most_files();
    fcntl(channel, F_SETFL, fcntl(channel, F_GETFL) & ~O_NONBLOCK);
    for (guint i = 0; i < set->listeners->len; i++) {
        const ListeningSocket *next = &g_array_index(set->listeners, ListeningSocket, i);
        if (!send_part(channel, PART_LISTENER, next->owns_file, next->descriptor, (Span){ 0 }))
            return false;
    }
    return send_clients(channel, PART_CLIENT, set->clients, relay) &&
           send_clients(channel, PART_POSTGRES_CLIENT, set->postgres_clients, NULL);
}

void takeover_offer(int channel, SocketSet *copies, const char *queue_identity)
{
    if (!takeover_send_sockets(channel, copies, NULL) ||
        !send_part(channel, PART_END, 0, -1, span_of(queue_identity)))
        shutdown(channel, SHUT_RDWR);
}

bool takeover_is_accepted(int channel)
{
    char answer;
    return TEMP_FAILURE_RETRY(recv(channel, &answer, 1, 0)) == 1;
}

bool takeover_await_confirmation(int channel)
{
    return send_part(channel, PART_END, 0, -1, (Span){ 0 }) && takeover_is_accepted(channel);
}

void takeover_confirm(int channel)
{
    send(channel, "", 1, MSG_NOSIGNAL);
}

void takeover_refuse(int channel, const char *reason)
{
    send_part(channel, PART_REFUSAL, 0, -1, (Span){ reason, strlen(reason) });
    close(channel);
}

static bool cannot_take_over(const char *cause, Fault **fault)
{
    return fault_set(fault, FAULT_UNAVAILABLE, "cannot take over: %s", cause);
}

/* `descriptor` becomes -1 if none came with it. False at the end of the channel. */
static bool receive_header(int channel, PartHeader *header, int *descriptor)
{
    DescriptorMessage control;
    struct msghdr message = { .msg_iov = &(struct iovec){ header, sizeof *header },
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof control };

    *descriptor = -1;
    if (recvmsg(channel, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC) != sizeof *header)
        return false;
    if (CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(descriptor, CMSG_DATA(&control.header), sizeof *descriptor);
    return true;
}

/* With a NUL after it. */
static char *receive_text(int channel, PartHeader header, Fault **fault)
{
    if (header.kind < PART_LISTENER || header.kind > PART_POSTGRES_CLIENT) {
        cannot_take_over("the running daemon does not know how to hand over", fault);
        fault_hint(fault, "stop it first, as is necessary before version 0.2.0");
        return NULL;
    }
    g_autofree char *text = g_malloc0((size_t)header.text_size + 1);
    if (header.text_size > 0 &&
        recv(channel, text, header.text_size, MSG_WAITALL) != header.text_size) {
        cannot_take_over("the running daemon has broken off", fault);
        return NULL;
    }
    return g_steal_pointer(&text);
}

static bool add_socket(SocketSet *set, PartHeader header, int descriptor, const char *text,
                       Fault **fault)
{
    if (descriptor < 0) {
        cannot_take_over("a socket could not be received", fault);
        return fault_hint(fault, "raise the limit on open files");
    }
    if (header.kind == PART_LISTENER) {
        g_array_append_vals(set->listeners, &(ListeningSocket){ descriptor, header.detail }, 1);
    } else {
        GBytes *state = header.text_size > 0 ? g_bytes_new(text, header.text_size) : NULL;
        g_array_append_vals(header.kind == PART_CLIENT ? set->clients : set->postgres_clients,
                            &(HeldClient){ { descriptor }, header.detail, state }, 1);
    }
    return true;
}

static bool receive_sockets(int channel, SocketSet *set, char **last_text, Fault **fault)
{
    PartHeader header;
    int descriptor;

    allow_most_files();
    /* If the old daemon is gone before the end, what it has not sent is free to be opened. */
    while (receive_header(channel, &header, &descriptor)) {
        g_autofree char *text = receive_text(channel, header, fault);
        if (!text)
            return false;
        if (header.kind == PART_REFUSAL)
            return cannot_take_over(text, fault);
        if (header.kind == PART_END) {
            *last_text = g_steal_pointer(&text);
            break;
        }
        if (!add_socket(set, header, descriptor, text, fault))
            return false;
    }
    return true;
}

bool takeover_accept(int channel, SocketSet *set, Fault **fault)
{
    g_autofree char *unused = NULL;

    takeover_confirm(channel);
    return receive_sockets(channel, set, &unused, fault);
}

bool takeover_request(const char *path, SocketSet *copies, char **queue_identity, int *channel,
                      Fault **fault)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    *channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(*channel, (struct sockaddr *)&address, sizeof address) == 0 &&
        send(*channel, REQUEST, strlen(REQUEST), MSG_NOSIGNAL) > 0)
        return receive_sockets(*channel, copies, queue_identity, fault);

    int error = errno;
    close(*channel);
    *channel = -1;
    return error == ENOENT || error == ECONNREFUSED ||
           fault_set(fault, FAULT_UNAVAILABLE, "cannot take over %s: %s", path, g_strerror(error));
}
