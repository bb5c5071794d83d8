/* Gets a request a connection, runs its operation's `work` there, and finishes it. */
#pragma once

#include "src/service/request_private.h"

/* On a connection from the request's pool or, if it names a transaction, on that one's. */
void dispatch_request(Request *request);

/* Likewise; if `work` keeps the connection, that becomes a client transaction. */
void dispatch_begin(Request *request);

/* Asks the request's pool for a connection, for as long as the request may still wait. */
Checkout *dispatch_checkout(const Request *request, const CheckoutTask *task, void *data);

/* The steps of a CheckoutTask whose data is a request. */
CheckoutNext dispatch_work(Connection *connection, SchemaCache *cache, void *request);
void dispatch_done(void *request, const Fault *fault);

/* Cancels a checkout that is still waiting, and returns true; or else interrupts it. */
bool dispatch_abort(Checkout *checkout);
