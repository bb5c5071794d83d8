/* A connection's prepared statements by their text; the least recently used one is evicted. */
#pragma once

#include "pool/driver/driver.h"

typedef struct StatementCache StatementCache;

/* Called for each statement that leaves the cache. */
typedef void StatementRelease(void *prepared, void *owner);

StatementCache *statement_cache_new(guint capacity, StatementRelease *release, void *owner);
void statement_cache_free(StatementCache *cache);

/*
 * From now on, finds only what was added under an equal scope, which may be NULL. The server keeps
 * with a statement the names, types and constants that it first saw. All scopes share the capacity.
 */
void statement_cache_set_scope(StatementCache *cache, const TenantScope *scope);

void *statement_cache_find(StatementCache *cache, const char *sql);
void statement_cache_add(StatementCache *cache, const char *sql, void *prepared);
void statement_cache_remove(StatementCache *cache, const char *sql);
/* Of every scope. */
void statement_cache_remove_if(StatementCache *cache, bool (*matches)(const void *prepared));
void statement_cache_clear(StatementCache *cache);
