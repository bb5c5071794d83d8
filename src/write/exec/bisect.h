/*
 * Says how many records to send together, so that the bad ones are found at little cost: halves
 * a group that failed, and keeps groups about as long as the gaps between bad records.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
typedef struct {
    size_t suspects;     /* so many records, from the next one on, hold one that failed */
    bool last_is_blamed; /* and the server blamed the last of them */
    bool has_found_any;
    size_t good_run; /* records since then */
    size_t usual_good_run;
} Bisect;

/* At least 1. */
size_t bisect_next_size(const Bisect *bisect);

void bisect_passed(Bisect *bisect, size_t size);

/* Of two or more records. `suspect` is a position among them, or `size` if none was blamed. */
void bisect_failed(Bisect *bisect, size_t size, size_t suspect);

/* The next record, sent alone, was bad. */
void bisect_found(Bisect *bisect);
