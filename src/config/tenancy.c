#include "src/config/tenancy.h"

#include "src/config/pool_config.h"

static char *account_of(const Login *login)
{
    if (login->user || login->kerberos_principal)
        return g_strdup(login->user ? login->user : login->kerberos_principal);
    g_autoptr(Url) url = url_parse(login->url, NULL);
    return url ? g_strdup(url->user) : NULL;
}

static TenantRelation relation_of_pools(const PoolConfig *pool, const PoolConfig *other)
{
    if (!pool_config_same_database(pool, other))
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
