/* One database name, with its settings, its pool and its schema cache. Loop thread only. */
#pragma once

#include <event2/event.h>

#include "pool/pool.h"
#include "src/config/config.h"
#include "src/core/spool.h"
#include "src/tenant/rate_limit.h"
#include "src/tenant/traffic.h"

typedef struct Tenant Tenant;

Tenant *tenant_ref(Tenant *tenant);
void tenant_unref(Tenant *tenant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tenant, tenant_unref)

const char *tenant_name(const Tenant *tenant);

/* A reload replaces it. Take a reference to keep the strings of its `write` options alive. */
const PoolConfig *tenant_config(const Tenant *tenant);

/* Whether its name has ceased to be its own. It still serves the requests that refer to it. */
bool tenant_is_removed(const Tenant *tenant);

/* Whether its database was there at the last login that could tell. */
bool tenant_is_known_to_exist(const Tenant *tenant);

/* Its share of max_spool, which lives as long as the tenant. */
SpoolSpace *tenant_spool_space(Tenant *tenant);

/* These two outlast a reload. */
RateLimit *tenant_rate_limit(Tenant *tenant);
Traffic *tenant_traffic(Tenant *tenant);

/* For its statistics and state. Change it only through this header and checkout.h. */
Pool *tenant_pool(const Tenant *tenant);

/* A paused tenant gives up its connections as they come free, and checkouts wait as usual. */
void tenant_set_paused(Tenant *tenant, bool paused); /* its row can pause it too */

/* An operator's pause lives only in this process, unlike one that a directory's row asks for. */
bool tenant_is_paused_by_request(const Tenant *tenant);

/* In any state, from opening to closing. */
int64_t tenant_connection_count(const Tenant *tenant);

/* Those of its active connections that PostgreSQL clients keep between transactions. */
int64_t tenant_pinned_count(const Tenant *tenant);
void tenant_count_pinned(Tenant *tenant, int change);

/* Until unwatched, `event` is made active when the pause has left no connection, or has ended. */
void tenant_watch_pause(Tenant *tenant, struct event *event);
void tenant_unwatch_pause(Tenant *tenant, struct event *event);

/* Replaces every connection that it may use: the idle ones now, the others as they come back. */
void tenant_reconnect(Tenant *tenant);
