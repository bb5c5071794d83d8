/* The databases that one body's records name. One thread at a time. */
#pragma once

#include "src/service/admission.h"
#include "src/service/router/chained_spool.h"

typedef struct {
    DatabaseName name; /* after any alias */
    char *spelling;    /* before it, as the first record has it; a new alias does not change that */
    Fault *refusal;    /* why its records are bad, or NULL */
    bool is_checked;   /* against the pools */

    /* Of the latest pass over the body. */
    Chain chain;
    int64_t records;
    uint64_t input_size; /* their share of the body's bytes */
} DatabaseRoute;

typedef struct RouteTable RouteTable;

/* Borrows the admission. */
RouteTable *route_table_new(const Admission *admission);
void route_table_free(RouteTable *table);

/* Of DatabaseRoute, in the order of their first records. */
const GPtrArray *route_table_routes(const RouteTable *table);

/*
 * For a value of database_field. Fails with FAULT_TOO_LARGE if the names are too many; any other
 * fault makes the record bad.
 */
DatabaseRoute *route_table_find(RouteTable *table, Span value, Fault **fault);

/* Whether database.name gives a database to the records that lack the field. */
bool route_table_has_default(const RouteTable *table);
DatabaseRoute *route_table_find_default(RouteTable *table, Fault **fault);
