/* Faults as PostgreSQL's error messages, and back. */
#pragma once

#include "src/pgwire/protocol/message.h"

#define SQLSTATE_ADMIN_SHUTDOWN "57P01"
#define SQLSTATE_CANNOT_CONNECT_NOW "57P03"
#define SQLSTATE_CONNECTION_FAILURE "08006"
#define SQLSTATE_DUPLICATE_STATEMENT "42P05"
#define SQLSTATE_IDLE_IN_TRANSACTION "25P03"
#define SQLSTATE_INVALID_AUTHORIZATION "28000"
#define SQLSTATE_INVALID_PASSWORD "28P01"
#define SQLSTATE_NO_SUCH_FUNCTION "42883"
#define SQLSTATE_NO_SUCH_STATEMENT "26000"
#define SQLSTATE_NOT_SUPPORTED "0A000"
#define SQLSTATE_PROTOCOL_VIOLATION "08P01"
#define SQLSTATE_QUERY_CANCELED "57014"
#define SQLSTATE_TOO_MANY_CONNECTIONS "53300"

#define STALE_PLAN_MESSAGE "cached plan must not change result type"

/* Returns the fault. One that is given no SQLSTATE gets that of its code. */
Fault *wire_error_with_sqlstate(const char *sqlstate, Fault *fault);
#define WIRE_ERROR(sqlstate, code, ...)                                                            \
    wire_error_with_sqlstate(sqlstate, fault_new(code, __VA_ARGS__))

static inline Fault *wire_error_malformed(const char *what)
{
    return WIRE_ERROR(SQLSTATE_PROTOCOL_VIOLATION, FAULT_BAD_REQUEST, "invalid %s", what);
}

/* A fatal error is the last message on its connection. */
void wire_error_write(struct evbuffer *output, const Fault *fault, bool is_fatal);

/* Its code is FAULT_UNAVAILABLE if the server was at fault, and otherwise FAULT_SQL_ERROR. */
Fault *wire_error_read(Span body, bool *is_fatal);
