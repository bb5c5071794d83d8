/*
 * Borrowed transactions: each a connection that stays with one client between its requests, which
 * run on it in turn. Loop thread only.
 */
#pragma once

#include "src/service/request.h"

typedef struct ClientTransaction ClientTransaction;

ClientTransactions *client_transactions_new(struct event_base *loop);
void client_transactions_free(ClientTransactions *transactions); /* only when none is left */
guint client_transactions_count(const ClientTransactions *transactions);

/* Lowers abandoned_timeout for every transaction, from now on. */
void client_transactions_limit_idle_time(ClientTransactions *transactions, GTimeSpan longest);

/* Takes over the request's kept checkout, in which it has begun a transaction. Returns the id. */
const char *client_transaction_open(Request *request);

/* The one that the request's `transaction` names, if it is open and its client's own. */
ClientTransaction *client_transaction_find(const Request *request, Fault **fault);

Tenant *client_transaction_tenant(const ClientTransaction *transaction);
bool client_transaction_is_read_only(const ClientTransaction *transaction);

/* Notes that the client is not silent. */
void client_transaction_keep_alive(const Request *request);

/* Runs the request's work when its turn comes, and finishes it. Only CHECKOUT_KEEP leaves the
 * transaction.
 */
void client_transaction_run(Request *request);
