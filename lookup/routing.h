/* Maps a database name to its target: by alias, then exact name, then the longest pattern. */
#pragma once

#include "lookup/database_name.h"

/* Once it is filled in, any thread may read it. */
typedef struct Routing Routing;

Routing *routing_new(void);
void routing_free(Routing *routing);

/* `name` may be a pattern, and `target` is borrowed. Returns its earlier target, or NULL. */
const void *routing_add(Routing *routing, const DatabaseName *name, const void *target);

/* False if that alias exists. */
bool routing_add_alias(Routing *routing, const DatabaseName *alias, const DatabaseName *name);

/* Replaces an alias by the name that it stands for, once. */
void routing_follow_alias(const Routing *routing, DatabaseName *name);

/* The aliases of the name, in no order. */
GStrv routing_aliases(const Routing *routing, const char *name);

/* What the aliases that match a pattern stand for, in no order. */
GStrv routing_alias_targets(const Routing *routing, const char *pattern);

/* NULL if nothing serves the name. Of two patterns of one length, the first added wins. */
const void *routing_find(const Routing *routing, const DatabaseName *name);
