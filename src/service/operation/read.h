/* Runs a query, or a look at the catalog. On a worker. */
#pragma once

#include "src/service/request.h"

typedef bool ReadStep(Connection *connection, SchemaCache *cache, Request *request, Fault **fault);

/* What becomes of the locks and rows that a successful read adds to the request's transaction. */
typedef enum {
    EFFECTS_UNDONE,
    EFFECTS_KEPT,
} ReadEffects;

/*
 * In a snapshot of its own or, within the request's transaction, in a savepoint that a fault
 * undoes. Fills in the report, and returns CHECKOUT_RETRY if another connection might fare better.
 */
CheckoutNext read_in_transaction(Connection *connection, SchemaCache *cache, Request *request,
                                 ReadStep *read, ReadEffects effects);
