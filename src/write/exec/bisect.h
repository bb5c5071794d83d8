/*
 * Says how many records to send together, so that the bad ones are found at little cost: halves
 * a group that failed, and keeps groups about as long as the gaps between bad records.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
typedef struct {
    size_t suspects;     /* how many of the next records are known to include a bad one */
    bool last_is_blamed; /* the server blamed the last of those */
    bool has_found_any;
    size_t good_run;       /* good records since the last bad one */
    size_t usual_good_run; /* a moving average of that */
} Bisect;

/* At least 1. */
size_t bisect_next_size(const Bisect *bisect);

void bisect_passed(Bisect *bisect, size_t size);

/* A group of two or more failed. `suspect` is the blamed one's position, or `size` for none. */
void bisect_failed(Bisect *bisect, size_t size, size_t suspect);

/* The next record, sent alone, was bad. */
void bisect_found(Bisect *bisect);
