/* A connection's prepared statements by their text; the least recently used one is evicted. */
#pragma once

#include <glib.h>

typedef struct StatementCache StatementCache;

/* Called for each statement that leaves the cache. */
typedef void StatementRelease(void *prepared, void *owner);

StatementCache *statement_cache_new(guint capacity, StatementRelease *release, void *owner);
void statement_cache_free(StatementCache *cache);

void *statement_cache_find(StatementCache *cache, const char *sql);
void statement_cache_add(StatementCache *cache, const char *sql, void *prepared);
void statement_cache_remove(StatementCache *cache, const char *sql);
void statement_cache_clear(StatementCache *cache);
