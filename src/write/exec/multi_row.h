/* Sends many rows by the fastest way that has the effect of the plain path. */
#pragma once

#include "src/write/exec/single_row.h"

typedef struct {
    Connection *connection;
    Returned *returned; /* or NULL */
    /* Each row must learn its own result. Otherwise only the totals are right. */
    bool exact;
    /* Rows must be locked in their order. Otherwise the caller sees to deadlocks. */
    bool in_order;
    bool on_trust;      /* see Bulk.on_trust */
    const Row *suspect; /* out, on failure: the row to blame, or NULL */
} Sending;

/*
 * Sends those that need it, inside a transaction. A failure says only that the caller must undo
 * them all and look closer: apply_row has the last word on each.
 */
bool send_rows(Sending *sending, Row *rows, size_t count, Fault **fault);

/* As apply_row, except that a plain insert may go on trust. */
bool send_alone(Sending *sending, Row *row, Fault **fault);
