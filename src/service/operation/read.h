/* Runs a query, or a look at the catalog. On a worker. */
#pragma once

#include "src/service/request.h"

typedef bool Read(Connection *connection, SchemaCache *cache, Ticket *ticket, Fault **fault);

/* What becomes of the locks and rows that a successful read adds to the ticket's transaction. */
typedef enum {
    EFFECTS_UNDONE,
    EFFECTS_KEPT,
} ReadEffects;

/*
 * In a snapshot of its own or, within the ticket's transaction, in a savepoint that a fault undoes.
 * Fills in the report, and returns CHECKOUT_RETRY if another connection might fare better.
 */
CheckoutNext reading_run(Connection *connection, SchemaCache *cache, Ticket *ticket, Read *read,
                         ReadEffects effects);
