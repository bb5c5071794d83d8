/* Runs a query, or a look at the catalog, in a transaction. On a worker. */
#pragma once

#include "src/service/request_private.h"

typedef bool ReadStep(Connection *connection, SchemaCache *cache, void *data, Fault **fault);

typedef struct {
    ReadStep *step;
    void *data;
    bool keeps_effects; /* a client transaction keeps the locks and rows that it adds */
} ReadTask;

/*
 * In a snapshot of its own or, within the request's transaction, in a savepoint that a fault
 * undoes. Returns CHECKOUT_RETRY if another connection might fare better.
 */
CheckoutNext read_in_transaction(Connection *connection, SchemaCache *cache, Request *request,
                                 ReadTask task, Fault **fault);
