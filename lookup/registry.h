/* Reference-counted entries by database name, which expire when unused. One thread only. */
#pragma once

#include "lookup/database_name.h"
#include "pool/timers.h"

typedef struct Registry Registry;

/* Embedded in its owner. The owner may read `name`, and set `keep_for` while it holds a reference.
 */
typedef struct {
    DatabaseName name;
    Registry *registry;
    guint references;
    bool listed;
    gint64 used_at;
    GTimeSpan keep_for; /* how long after its last use it stays listed; for ever, if negative */
    Timer timer;
} RegistryEntry;

/* `on_expired` is called once for each entry, when it is neither listed nor referenced. */
Registry *registry_new(Timers *timers, void (*on_expired)(RegistryEntry *entry));

/* Expires the remaining entries, none of which may be referenced. */
void registry_free(Registry *registry);

/* The caller gets the first reference. By default, the entry expires with its last. */
void registry_add(Registry *registry, RegistryEntry *entry, const DatabaseName *name);

/* A reference, or NULL. */
RegistryEntry *registry_lookup(Registry *registry, const DatabaseName *name);

/* References to all that are listed, in no order. */
GPtrArray *registry_list(Registry *registry);
guint registry_size(const Registry *registry);

RegistryEntry *registry_entry_ref(RegistryEntry *entry);
void registry_entry_unref(RegistryEntry *entry);

/* The rest are for the holder of a reference. */

/* Takes the entry out of the registry, so that its name can be used again. */
void registry_entry_remove(RegistryEntry *entry);
void registry_entry_mark_used(RegistryEntry *entry);
