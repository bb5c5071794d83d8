/*
 * Transactions that clients hold open: each has a connection that stays with one client between
 * its requests, which run on it in turn. Loop thread only.
 */
#pragma once

#include "src/service/admission.h"

typedef struct ClientTransaction ClientTransaction;

ClientTransactions *client_transactions_new(struct event_base *loop);
void client_transactions_free(ClientTransactions *all); /* only when none is left */
guint client_transactions_count(const ClientTransactions *all);

/* Lowers abandoned_timeout for every transaction, from now on. */
void client_transactions_limit_idle_time(ClientTransactions *all, GTimeSpan longest);

/*
 * Takes over a kept checkout on which a transaction has begun, and returns the id. Its requests
 * will run as the data of `task`, which must last. It ends when `work` does not keep it.
 */
const char *client_transaction_open(const Admission *admission, Checkout *checkout,
                                    const CheckoutTask *task);

/* The one that the option `transaction` names, if it is open and the client's own. */
ClientTransaction *client_transaction_find(const Admission *admission, Fault **fault);

Tenant *client_transaction_tenant(const ClientTransaction *transaction);

/* The tenant's settings as the transaction began, which are those of its connection. */
const PoolConfig *client_transaction_config(const ClientTransaction *transaction);
bool client_transaction_is_read_only(const ClientTransaction *transaction);

/* Notes that the client is not idle. */
void client_transaction_keep_alive(const Admission *admission);

/* Runs the request when its turn comes. */
void client_transaction_run(ClientTransaction *transaction, Request *request);

/* True if the request was still waiting, and gets no callback. Otherwise it is interrupted. */
bool client_transaction_cancel(ClientTransaction *transaction, Request *request);

/* Appends an Activity for each. */
void client_transactions_list(const ClientTransactions *all, GArray *activities);

/* That of the request that began it. Unlike its id, it is no secret. */
uint64_t client_transaction_number(const ClientTransaction *transaction);

/* The request that has the connection, or NULL. */
Request *client_transaction_running(const ClientTransaction *transaction);

/* Rolls it back, now or after the running request. Its client's later requests are told why. */
void client_transaction_cancel_for_operator(ClientTransaction *transaction);
