/* When to try again something that is down, and which tenants a partition reads on without. */
#pragma once

#include "lookup/database_name.h"
#include "src/core/fault.h"

/* Starts zeroed. */
typedef struct {
    gint64 since; /* 0 if there is no outage */
    gint64 retry_at;
    char *cause;
} Outage;

/* Notes a failed try. False once the outage has lasted for `patience`. */
bool outage_extend(Outage *outage, const Fault *cause, GTimeSpan patience, bool *is_new_cause);
void outage_clear(Outage *outage);

/* A tenant whose messages are passed over, to be read again when its outage has ended. */
typedef struct {
    DatabaseName tenant;
    int64_t offset; /* of the first of them */
    Outage outage;
} DownTenant;

/* By name. It frees them. */
GHashTable *down_tenants_new(void);

/* Or finds it. NULL if there are as many as may be, since producers can send any number of names.
 */
DownTenant *down_tenants_add(GHashTable *tenants, const DatabaseName *name, int64_t offset);

/* Of those that are due for a try, the one that has waited longest; or NULL. */
DownTenant *down_tenants_next_due(GHashTable *tenants);

/* The least of their offsets and `offset`. */
int64_t down_tenants_first_offset(GHashTable *tenants, int64_t offset);
