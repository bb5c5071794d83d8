#include "src/service/access.h"

/* In constant time, so that timing does not show where the two differ. */
static bool same_secret(const char *secret, const char *guess)
{
    size_t secret_size = strlen(secret);
    size_t guess_size = strlen(guess);
    volatile size_t difference = secret_size ^ guess_size;
    for (size_t i = 0; i < guess_size && secret_size > 0; i++)
        difference |= (guchar)(guess[i] ^ secret[i % secret_size]);
    return difference == 0;
}

/* A caller with a token matches only by it, so a wrong token never falls back to its uid. */
static bool matches(const ClientConfig *client, const Peer *peer, const char *token)
{
    bool local = peer->transport == TRANSPORT_UNIX;
    return (client->uid < 0 || (local && client->uid == peer->uid)) &&
           (client->gid < 0 || (local && peer_in_group(peer, (gid_t)client->gid))) &&
           (token ? client->token && same_secret(client->token, token) : !client->token);
}

bool access_allows_transport(const ServerSettings *settings, Transport transport)
{
    return transport != TRANSPORT_TCP || settings->allow_plaintext;
}

static bool refuse_plaintext(Fault **fault)
{
    fault_set(fault, FAULT_FORBIDDEN,
              "this port is off loopback and has no TLS, so it serves only /healthz and /readyz");
    return fault_hint(fault, "set tls_certificate and tls_key in [server], or allow_plaintext = "
                             "true if the network is private");
}

bool access_identify(const Config *config, const Caller *caller, const ClientConfig **client,
                     Fault **fault)
{
    const GPtrArray *clients = config_clients(config);
    const Peer *peer = caller->peer;
    bool local = peer->transport == TRANSPORT_UNIX;
    if (local && clients->len == 0)
        return true;
    if (!access_allows_transport(config_server(config), peer->transport))
        return refuse_plaintext(fault);

    for (guint i = 0; i < clients->len; i++) {
        if (matches(clients->pdata[i], peer, caller->token)) {
            *client = clients->pdata[i];
            return true;
        }
    }
    if (caller->token)
        return fault_set(fault, FAULT_UNAUTHORIZED, "the token is not that of any client");
    if (!local) {
        fault_set(fault, FAULT_UNAUTHORIZED, "a request over TCP needs a token");
        return fault_hint(fault, "send the header Authorization: Bearer TOKEN");
    }
    fault_set(fault, FAULT_FORBIDDEN, "uid %u, gid %u is not a known client", peer->uid, peer->gid);
    return fault_hint(fault, "send a bearer token, or add a [client] section for this user");
}

bool access_allows(const ClientConfig *client, unsigned permissions)
{
    return !client || client->allow & permissions;
}

bool access_require(const ClientConfig *client, unsigned permissions, const char *purpose,
                    Fault **fault)
{
    if (access_allows(client, permissions))
        return true;
    fault_set(fault, FAULT_FORBIDDEN, "client \"%s\" may not use %s", client->name, purpose);
    return fault_hint(fault, "that takes \"%s\" in its allow setting",
                      permission_names[g_bit_nth_lsf(permissions, -1)]);
}

bool access_require_own_sql(const ClientConfig *client, const PoolConfig *pool, Fault **fault)
{
    if (!pool->database.tenant_column || (client && client->trusted_sql))
        return true;
    fault_set(fault, FAULT_FORBIDDEN,
              "pool \"%s\" has a tenant_column, so SQL on it could reach every tenant's rows",
              pool->pattern ? pool->pattern : pool->name);
    return fault_hint(fault,
                      "use a pool without tenant_column, or a client with trusted_sql = true");
}

bool access_allows_database(const ClientConfig *client, const char *database)
{
    return !client || client_config_may_use(client, database);
}

bool access_require_database(const ClientConfig *client, const char *database, Fault **fault)
{
    return access_allows_database(client, database) ||
           fault_set(fault, FAULT_FORBIDDEN, "client \"%s\" may not use database \"%s\"",
                     client->name, database);
}
