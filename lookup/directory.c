#include "lookup/directory.h"

struct Directory {
    Timers *timers;
    void (*on_expired)(DirectoryEntry *entry);
    GHashTable *by_name;
};

Directory *directory_new(Timers *timers, void (*on_expired)(DirectoryEntry *entry))
{
    Directory *directory = g_new(Directory, 1);

    *directory = (Directory){ timers, on_expired, g_hash_table_new(g_str_hash, g_str_equal) };
    return directory;
}

void directory_free(Directory *directory)
{
    GPtrArray *entries = directory_list(directory);

    for (guint i = 0; i < entries->len; i++)
        directory_entry_remove(entries->pdata[i]);
    g_ptr_array_unref(entries);
    g_hash_table_unref(directory->by_name);
    g_free(directory);
}

/* Use only moves the expiry later, so the timer is left to fire early and is then set again. */
static void expire_if_due(void *data)
{
    DirectoryEntry *entry = data;
    Directory *directory = entry->directory;
    gint64 expiry = time_after(entry->used_at, entry->keep_for);

    if (entry->references > 0)
        return;
    if (entry->listed && timers_now(directory->timers) < expiry) {
        timer_schedule(directory->timers, &entry->timer, expiry);
        return;
    }
    directory_entry_remove(entry);
    timer_stop(&entry->timer);
    directory->on_expired(entry);
}

void directory_add(Directory *directory, DirectoryEntry *entry, const DatabaseName *name)
{
    *entry = (DirectoryEntry){
        .name = *name,
        .directory = directory,
        .references = 1,
        .listed = true,
        .used_at = timers_now(directory->timers),
        .timer = { expire_if_due, entry },
    };
    g_hash_table_insert(directory->by_name, entry->name.text, entry);
}

DirectoryEntry *directory_find(Directory *directory, const DatabaseName *name)
{
    DirectoryEntry *entry = g_hash_table_lookup(directory->by_name, name->text);
    return entry ? directory_entry_ref(entry) : NULL;
}

GPtrArray *directory_list(Directory *directory)
{
    GPtrArray *all =
        g_ptr_array_new_full(directory_size(directory), (GDestroyNotify)directory_entry_unref);
    GHashTableIter entries;
    void *entry;

    g_hash_table_iter_init(&entries, directory->by_name);
    while (g_hash_table_iter_next(&entries, NULL, &entry))
        g_ptr_array_add(all, directory_entry_ref(entry));
    return all;
}

guint directory_size(const Directory *directory)
{
    return g_hash_table_size(directory->by_name);
}

DirectoryEntry *directory_entry_ref(DirectoryEntry *entry)
{
    entry->references++;
    return entry;
}

void directory_entry_unref(DirectoryEntry *entry)
{
    entry->references--;
    expire_if_due(entry);
}

void directory_entry_remove(DirectoryEntry *entry)
{
    if (entry->listed)
        g_hash_table_remove(entry->directory->by_name, entry->name.text);
    entry->listed = false;
}

void directory_entry_mark_used(DirectoryEntry *entry)
{
    entry->used_at = timers_now(entry->directory->timers);
}
