/* Reference-counted entries by database name, which expire when unused. One thread only. */
#pragma once

#include "lookup/database_name.h"
#include "pool/timers.h"

typedef struct Directory Directory;

/* Embedded in its owner. The owner may read `name`, and set `keep_for` while it holds a reference.
 */
typedef struct {
    DatabaseName name;
    Directory *directory;
    guint references;
    bool listed;
    gint64 used_at;
    GTimeSpan keep_for; /* how long after its last use it stays listed; for ever, if negative */
    Timer timer;
} DirectoryEntry;

/* `on_expired` is called once for each entry, when it is neither listed nor referenced. */
Directory *directory_new(Timers *timers, void (*on_expired)(DirectoryEntry *entry));

/* Expires the remaining entries, none of which may be referenced. */
void directory_free(Directory *directory);

/* The caller gets the first reference. By default, the entry expires with its last. */
void directory_add(Directory *directory, DirectoryEntry *entry, const DatabaseName *name);

/* A reference, or NULL. */
DirectoryEntry *directory_find(Directory *directory, const DatabaseName *name);

/* References to all that are listed, in no order. */
GPtrArray *directory_list(Directory *directory);
guint directory_size(const Directory *directory);

DirectoryEntry *directory_entry_ref(DirectoryEntry *entry);
void directory_entry_unref(DirectoryEntry *entry);

/* The rest are for the holder of a reference. */

/* Takes the entry out of the directory, so that its name can be used again. */
void directory_entry_remove(DirectoryEntry *entry);
void directory_entry_mark_used(DirectoryEntry *entry);
