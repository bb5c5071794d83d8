/* Finds the database that a record names. One thread at a time. */
#pragma once

#include "src/service/router/route_table.h"

typedef struct RouteFinder RouteFinder;

/* Borrows both. */
RouteFinder *route_finder_new(const WriteRequest *request, RouteTable *table);
void route_finder_free(RouteFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RouteFinder, route_finder_free)

/* Before the first of a chunk's records. */
void route_finder_start_chunk(RouteFinder *finder, Chunk *chunk);

/*
 * For a record, or all that a script has made of one. NULL without a fault if there is nothing to
 * write. Fails as route_table_find does.
 */
DatabaseRoute *route_finder_find(RouteFinder *finder, const Record *records, size_t count,
                                 Fault **fault);
