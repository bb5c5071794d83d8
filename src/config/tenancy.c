#include "src/config/tenancy.h"

enum {
    SETUP_DIGITS = 16
};

char *tenancy_setup(const PoolConfig *pool, const Url *url, const char *match)
{
    const char *const parts[] = {
        match,
        pool->login.init_sql,
        g_hash_table_lookup(url->parameters, "options"),
        pool->write.catalog,
        pool->write.schema,
        pool->write.table,
        pool->write.pre_sql,
        pool->write.sql,
        pool->write.post_sql,
    };
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const char *part = parts[i] ? parts[i] : "";
        g_checksum_update(checksum, (const guchar *)part, (gssize)strlen(part) + 1);
    }
    return g_strndup(g_checksum_get_string(checksum), SETUP_DIGITS);
}

bool tenancy_same_database(const PoolConfig *a, const PoolConfig *b)
{
    g_autoptr(Url) one = url_parse(a->login.url, NULL);
    g_autoptr(Url) other = url_parse(b->login.url, NULL);
    return one && other && g_str_equal(a->server, b->server) &&
           g_strcmp0(one->database, other->database) == 0;
}

static char *account_of(const Login *login)
{
    if (login->user || login->kerberos_principal)
        return g_strdup(login->user ? login->user : login->kerberos_principal);
    g_autoptr(Url) url = url_parse(login->url, NULL);
    return url ? g_strdup(url->user) : NULL;
}

static TenantRelation relation_of_pools(const PoolConfig *pool, const PoolConfig *other)
{
    if (!tenancy_same_database(pool, other))
        return RELATION_STRANGER;
    g_autofree char *account = account_of(&pool->login);
    g_autofree char *other_account = account_of(&other->login);
    bool alike = g_strcmp0(account, other_account) == 0 && g_str_equal(pool->setup, other->setup);
    return alike ? RELATION_SAME : RELATION_NEIGHBOUR;
}

TenantRelation tenancy_relation(const Config *config, const PoolConfig *pool, const char *name)
{
    DatabaseName resolved;
    if (g_str_equal(name, pool->name))
        return RELATION_SAME;
    if (!config_resolve(config, name, &resolved, NULL))
        return RELATION_STRANGER;
    if (g_str_equal(resolved.text, pool->name))
        return RELATION_SAME;

    const PoolConfig *other = config_pool(config, &resolved, NULL);
    TenantRelation relation = other ? relation_of_pools(pool, other) : RELATION_STRANGER;
    pool_config_unref(other);
    return relation;
}
