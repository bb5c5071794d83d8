#include "lookup/registry.h"

struct Registry {
    Timers *timers;
    void (*on_expired)(RegistryEntry *entry);
    GHashTable *by_name;
};

Registry *registry_new(Timers *timers, void (*on_expired)(RegistryEntry *entry))
{
    Registry *registry = g_new(Registry, 1);

    *registry = (Registry){ timers, on_expired, g_hash_table_new(g_str_hash, g_str_equal) };
    return registry;
}

void registry_free(Registry *registry)
{
    GPtrArray *entries = registry_list(registry);

    for (guint i = 0; i < entries->len; i++)
        registry_entry_remove(entries->pdata[i]);
    g_ptr_array_unref(entries);
    g_hash_table_unref(registry->by_name);
    g_free(registry);
}

/* Use only moves the expiry later, so the timer is left to fire early and is then set again. */
static void expire_if_due(void *data)
{
    RegistryEntry *entry = data;
    Registry *registry = entry->registry;
    gint64 expiry = time_after(entry->used_at, entry->keep_for);

    if (entry->references > 0)
        return;
    if (entry->listed && timers_now(registry->timers) < expiry) {
        timer_schedule(registry->timers, &entry->timer, expiry);
        return;
    }
    registry_entry_remove(entry);
    timer_stop(&entry->timer);
    registry->on_expired(entry);
}

void registry_add(Registry *registry, RegistryEntry *entry, const DatabaseName *name)
{
    *entry = (RegistryEntry){
        .name = *name,
        .registry = registry,
        .references = 1,
        .listed = true,
        .used_at = timers_now(registry->timers),
        .timer = { expire_if_due, entry },
    };
    g_hash_table_insert(registry->by_name, entry->name.text, entry);
}

RegistryEntry *registry_lookup(Registry *registry, const DatabaseName *name)
{
    RegistryEntry *entry = g_hash_table_lookup(registry->by_name, name->text);
    return entry ? registry_entry_ref(entry) : NULL;
}

GPtrArray *registry_list(Registry *registry)
{
    GPtrArray *all =
        g_ptr_array_new_full(registry_size(registry), (GDestroyNotify)registry_entry_unref);
    GHashTableIter entries;
    void *entry;

    g_hash_table_iter_init(&entries, registry->by_name);
    while (g_hash_table_iter_next(&entries, NULL, &entry))
        g_ptr_array_add(all, registry_entry_ref(entry));
    return all;
}

guint registry_size(const Registry *registry)
{
    return g_hash_table_size(registry->by_name);
}

RegistryEntry *registry_entry_ref(RegistryEntry *entry)
{
    entry->references++;
    return entry;
}

void registry_entry_unref(RegistryEntry *entry)
{
    entry->references--;
    expire_if_due(entry);
}

void registry_entry_remove(RegistryEntry *entry)
{
    if (entry->listed)
        g_hash_table_remove(entry->registry->by_name, entry->name.text);
    entry->listed = false;
}

void registry_entry_mark_used(RegistryEntry *entry)
{
    entry->used_at = timers_now(entry->registry->timers);
}
