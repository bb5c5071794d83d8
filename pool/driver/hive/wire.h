/* Bytes to and from the server: a socket, and TLS on it. Any failure breaks it. */
#pragma once

#include <openssl/types.h>

#include "pool/driver/hive/kerberos.h"

enum {
    HIVE_MAX_REPLY_MEBIBYTES = 128
};

/* The server holds a request for a statement's status for five seconds. */
#define HIVE_GRACE (8 * G_TIME_SPAN_SECOND)

typedef struct {
    Connection *connection;
    int socket;                /* or -1 */
    SSL *tls;                  /* or NULL */
    gint64 deadline;           /* of the call in progress, besides the connection's; or 0 */
    GTimeSpan interrupt_grace; /* time to cancel a statement and to drop its staging table */
    gint64 interrupted_at;
    size_t start, end; /* of what is unread in the buffer */
    char buffer[16 * 1024];

    /* These are sasl.c's. */
    bool is_framed;
    uint32_t frame_left;
    HiveKerberos *kerberos; /* or NULL */
    GString *unwrapped;     /* the frame in hand, if Kerberos protects frames; else NULL */
} HiveWire;

bool hive_wire_connect(HiveWire *wire, const char *host, int port, Fault **fault);
/* The server's certificate must name `host`. Without `ca_file`, the system's CAs are trusted. */
bool hive_wire_start_tls(HiveWire *wire, const char *host, const char *ca_file, Fault **fault);
void hive_wire_close(HiveWire *wire);

bool hive_wire_send(HiveWire *wire, Span message, Fault **fault);
bool hive_wire_receive(HiveWire *wire, void *bytes, size_t size, Fault **fault);

/* These return false. */
bool hive_wire_break(HiveWire *wire, FaultCode code, const char *message, Fault **fault);
bool hive_wire_fail_protocol(HiveWire *wire, Fault **fault);
