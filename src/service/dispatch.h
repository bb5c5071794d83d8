/* Gets a request a connection, runs its work there, and finishes it. */
#pragma once

#include "src/service/request.h"

/* On a connection from the request's pool or, if it names a transaction, on that one's. */
void borrow_and_run(Request *request, RequestWork *work);

/* Queues in the pool for what is left of its max_wait. `task` must last; its data is the request.
 */
void borrow_for(Request *request, const CheckoutTask *task);

/* The usual steps of such a task. */
void borrow_start(void *data);
CheckoutNext borrow_work(Connection *connection, SchemaCache *cache, void *data);
void borrow_done(void *data, const Fault *fault);

/* The Withdraw of a request that has a checkout. */
bool borrow_withdraw(Request *request);
