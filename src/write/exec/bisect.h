/*
 * Says how many records to send together, so that the bad ones are found at little cost: halves
 * a group that failed, and keeps groups about as long as the gaps between bad records.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
typedef struct {
    size_t doubt;    /* so many records, from the next one on, hold one that failed */
    bool last_named; /* and the server blamed the last of them */
    bool has_had_trouble;
    size_t calm; /* records since then */
    size_t usual_calm;
} Search;

/* At least 1. */
size_t search_next_size(const Search *search);

void search_passed(Search *search, size_t size);

/* Of two or more records. `suspect` is a position among them, or `size` if none was blamed. */
void search_failed(Search *search, size_t size, size_t suspect);

/* The next record, sent alone, was bad. */
void search_found(Search *search);
