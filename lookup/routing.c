#include "lookup/routing.h"

struct Routing {
    GHashTable *aliases; /* alias to name */
    GHashTable *targets; /* name or pattern to target */
    GPtrArray *patterns; /* those keys of `targets`, longest first */
};

Routing *routing_new(void)
{
    Routing *routing = g_new(Routing, 1);

    routing->aliases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    routing->targets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    routing->patterns = g_ptr_array_new();
    return routing;
}

void routing_free(Routing *routing)
{
    g_hash_table_unref(routing->aliases);
    g_hash_table_unref(routing->targets);
    g_ptr_array_unref(routing->patterns);
    g_free(routing);
}

const void *routing_add(Routing *routing, const DatabaseName *name, const void *target)
{
    const void *existing = g_hash_table_lookup(routing->targets, name->text);
    if (existing)
        return existing;

    char *key = g_strdup(name->text);
    g_hash_table_insert(routing->targets, key, (void *)target);
    if (database_name_is_pattern(key)) {
        guint at = routing->patterns->len;
        while (at > 0 && strlen(routing->patterns->pdata[at - 1]) < strlen(key))
            at--;
        g_ptr_array_insert(routing->patterns, (int)at, key);
    }
    return NULL;
}

bool routing_add_alias(Routing *routing, const DatabaseName *alias, const DatabaseName *name)
{
    return g_hash_table_insert(routing->aliases, g_strdup(alias->text), g_strdup(name->text));
}

void routing_follow_alias(const Routing *routing, DatabaseName *name)
{
    const char *target_name = g_hash_table_lookup(routing->aliases, name->text);

    if (target_name)
        *name = database_name_of(target_name);
}

GStrv routing_aliases(const Routing *routing, const char *name)
{
    g_autoptr(GStrvBuilder) aliases = g_strv_builder_new();
    GHashTableIter each;

    g_hash_table_iter_init(&each, routing->aliases);
    for (void *alias, *target_name; g_hash_table_iter_next(&each, &alias, &target_name);) {
        if (g_str_equal(target_name, name))
            g_strv_builder_add(aliases, alias);
    }
    return g_strv_builder_end(aliases);
}

GStrv routing_alias_targets(const Routing *routing, const char *pattern)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    GHashTableIter each;

    g_hash_table_iter_init(&each, routing->aliases);
    for (void *alias, *target_name; g_hash_table_iter_next(&each, &alias, &target_name);) {
        if (database_name_matches(pattern, alias, NULL))
            g_strv_builder_add(names, target_name);
    }
    return g_strv_builder_end(names);
}

const void *routing_find(const Routing *routing, const DatabaseName *name)
{
    const void *target = g_hash_table_lookup(routing->targets, name->text);

    for (guint i = 0; !target && i < routing->patterns->len; i++) {
        if (database_name_matches(routing->patterns->pdata[i], name->text, NULL))
            target = g_hash_table_lookup(routing->targets, routing->patterns->pdata[i]);
    }
    return target;
}
