/* Which client a caller is, and what it may do. A NULL client may do anything. */
#pragma once

#include "src/config/config.h"
#include "src/net/peer.h"

typedef struct {
    bool trusted; /* it is part of this process; or else: */
    const Peer *peer;
    const char *token; /* or NULL */
} Caller;

/* Whether tokens and data may travel this way. If not, it serves only the probes. */
bool access_allows_transport(const ServerSettings *settings, Transport transport);

/* Finds the client by peer and token. Leaves `*client` alone where callers need not be named. */
bool access_identify(const Config *config, const Caller *caller, const ClientConfig **client,
                     Fault **fault);

/* Whether the client has one of the Permission bits. `purpose` ends "may not use ...". */
bool access_allows(const ClientConfig *client, unsigned permissions);
bool access_require(const ClientConfig *client, unsigned permissions, const char *purpose,
                    Fault **fault);

/* Whether the client may run SQL of its own there. Nothing keeps SQL to a tenant_column's rows. */
bool access_require_own_sql(const ClientConfig *client, const PoolConfig *pool, Fault **fault);

/* `database` is a name from config_resolve. */
bool access_allows_database(const ClientConfig *client, const char *database);
bool access_require_database(const ClientConfig *client, const char *database, Fault **fault);
