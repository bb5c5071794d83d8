/* Sends many rows by the fastest way that has the effect of the plain path. */
#pragma once

#include "src/write/exec/single_row.h"

typedef struct {
    Connection *connection;
    ReturnedRows *returned; /* or NULL */
    /* Each row must learn its own result. Otherwise only the totals are right. */
    bool exact;
    /* Rows must be locked in their order. Otherwise the caller sees to deadlocks. */
    bool in_order;
    bool may_defer;     /* see Bulk.may_defer */
    const Row *suspect; /* out, on failure: the row to blame, or NULL */
} SendContext;

/*
 * Sends those that need it, inside a transaction. A failure says only that the caller must undo
 * them all and look closer: single_row_write has the last word on each.
 */
bool multi_row_send(SendContext *context, Row *rows, size_t count, Fault **fault);

/* As single_row_write, except that a plain insert may go on trust. */
bool multi_row_send_one(SendContext *context, Row *row, Fault **fault);
