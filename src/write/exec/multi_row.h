/* Sends many rows in bulk or in a pipeline, where that has the same effect as single_row.h. */
#pragma once

#include "src/write/exec/single_row.h"

typedef struct {
    Connection *connection;
    ReturnedRows *returned; /* or NULL */
    bool exact;             /* every Row.written must be right, and not only their total */
    bool in_order;          /* lock the rows in their order; if not, the caller handles deadlocks */
    bool may_defer;         /* see Bulk.may_defer */
    bool needs_suspect;     /* send nothing in bulk, since a server seldom says which row failed */
    bool has_failed;        /* once, which may be because deletes waited; so they no longer do */
    const Row *suspect;     /* out, on failure: the row to blame, or NULL */
} SendContext;

/*
 * Sends the rows that need it, inside a transaction. A failure does not prove that any row is bad:
 * the caller must undo them all, and only single_row_write can reject a record.
 */
bool multi_row_send(SendContext *context, Row *rows, size_t count, Fault **fault);

/* As single_row_write, except that a plain insert may be deferred. */
bool multi_row_send_one(SendContext *context, Row *row, Fault **fault);
