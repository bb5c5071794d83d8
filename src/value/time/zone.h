/* Time zones. A zeroed Zone is UTC. Times are in seconds since 1970. Any thread. */
#pragma once

#include "src/core/fault.h"

typedef struct {
    GTimeZone *rules; /* NULL: always `offset` */
    int offset;
} Zone;

/* Europe/Berlin, UTC or +09:00. `option` is for the message of FAULT_BAD_REQUEST. */
bool zone_init(Zone *zone, const char *option, const char *name, Fault **fault);
void zone_clear(Zone *zone);
bool zone_equal(const Zone *a, const Zone *b);

int64_t zone_to_local(const Zone *zone, int64_t utc);

/* The offset that a name such as CST stands for, if the zone uses it around that local time. */
bool zone_find_abbreviation(const Zone *zone, int64_t local, Span abbreviation, int *offset);

/* Returns how often that local time occurs: 1, or around a change of the clocks 0 or 2. */
int zone_to_utc(const Zone *zone, int64_t local, int64_t *utc);
