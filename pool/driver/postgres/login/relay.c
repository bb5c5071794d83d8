#include "pool/driver/postgres/login/relay.h"

#include <gssapi/gssapi.h>

#include "pool/driver/postgres/wire.h"

static bool check_relay(const Postgres *pg, const RelaySocket *socket, Fault **fault)
{
    if (pg->pooled) {
        fault_set(fault, FAULT_BAD_CONFIG,
                  "the pool is behind another pooler, where a client's settings would leak");
        return fault_hint(fault, "point its URL at the server itself");
    }
    return socket->tls || !PQsslInUse(pg->conn) ||
           fault_set(fault, FAULT_BAD_CONFIG, "this libpq has its TLS from another library");
}

static bool begin(Connection *connection, const char *init_sql, RelaySocket *socket, Fault **fault)
{
    Postgres *pg = postgres_of(connection);

    *socket = (RelaySocket){
        .descriptor = PQsocket(pg->conn),
        .tls = PQsslStruct(pg->conn, "OpenSSL"),
        .process_id = (uint32_t)PQbackendPID(pg->conn),
        .is_wrapped = PQgssEncInUse(pg->conn),
    };
    if (!check_relay(pg, socket, fault))
        return false;
    connection->dirty = true;
    return pg_script(pg, "DISCARD ALL", NULL, fault) &&
           (!init_sql || pg_script(pg, init_sql, NULL, fault));
}

static const char *parameter(const Connection *connection, const char *name)
{
    return PQparameterStatus(((const Postgres *)connection)->conn, name);
}

static GBytes *take_buffer(gss_buffer_desc *buffer, bool is_good)
{
    GBytes *bytes = is_good ? g_bytes_new(buffer->value, buffer->length) : NULL;

    gss_release_buffer(&(OM_uint32){ 0 }, buffer);
    return bytes;
}

static GBytes *wrap(Connection *connection, Span bytes)
{
    gss_buffer_desc packet = GSS_C_EMPTY_BUFFER;
    int is_encrypted = false;
    OM_uint32 status = gss_wrap(
        &(OM_uint32){ 0 }, PQgetgssctx(postgres_of(connection)->conn), true, GSS_C_QOP_DEFAULT,
        &(gss_buffer_desc){ bytes.size, (char *)bytes.data }, &is_encrypted, &packet);

    return take_buffer(&packet, status == GSS_S_COMPLETE && is_encrypted);
}

static GBytes *unwrap(Connection *connection, Span packet)
{
    gss_buffer_desc bytes = GSS_C_EMPTY_BUFFER;
    int is_encrypted = false;
    OM_uint32 status = gss_unwrap(&(OM_uint32){ 0 }, PQgetgssctx(postgres_of(connection)->conn),
                                  &(gss_buffer_desc){ packet.size, (char *)packet.data }, &bytes,
                                  &is_encrypted, NULL);

    return take_buffer(&bytes, status == GSS_S_COMPLETE && is_encrypted);
}

/* As in PostgreSQL itself, nobody is told if it fails. */
static void cancel(const Connection *connection)
{
    PGcancel *request = PQgetCancel(((const Postgres *)connection)->conn);
    char error[256];

    if (request)
        PQcancel(request, error, sizeof error);
    PQfreeCancel(request);
}

const RelaySupport pg_relay_support = { begin, parameter, wrap, unwrap, cancel };
