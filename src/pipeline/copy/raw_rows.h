/* Within PostgreSQL, rows can pass in COPY's own format, without being read on the way. */
#pragma once

#include "src/pipeline/copy/internal.h"

typedef struct {
    char *select;          /* gives the values in the order of the target's columns */
    OptionValues *reading; /* for that query */
    OptionValues *writing; /* for OPERATION_COPY_IN */
    bool is_binary;
} RawRoute;

/*
 * Asks the target, in its open transaction. `select` gives the source's rows. Returns NULL without
 * a fault if they have to go as records.
 */
RawRoute *raw_route_find(DatabaseCopy *copy, const TableCopy *table, const char *select,
                         Fault **fault);
void raw_route_free(RawRoute *route);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RawRoute, raw_route_free)

/* How many of the bytes, which start with a row of the binary format, are whole rows. */
size_t raw_whole_rows_size(Span bytes);
