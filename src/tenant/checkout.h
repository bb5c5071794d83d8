/*
 * Runs a task on one of a tenant's connections. Loop thread only, except for CheckoutTask.work. No
 * callback is made from inside the call that asked for it.
 */
#pragma once

#include "src/tenant/tenant.h"

typedef struct Checkout Checkout;

typedef enum {
    CHECKOUT_RELEASE, /* roll back whatever is open, and give the connection back */
    CHECKOUT_KEEP,    /* hold on to it, for checkout_run */
    /* The connection died harmlessly: run `work` on another, unless the checkout was kept. */
    CHECKOUT_RETRY,
} CheckoutNext;

typedef struct {
    /* Optional. Called once, when a connection is granted: the last chance to change the work. */
    void (*start)(void *data);
    /* On a worker. */
    CheckoutNext (*work)(Connection *connection, SchemaCache *cache, void *data);
    /*
     * Called once. `fault` is borrowed, and says why there was no connection; it is NULL if `work`
     * ran. Unless `work` returned CHECKOUT_KEEP, the checkout must not be used from here on.
     */
    void (*done)(void *data, const Fault *fault);
    /*
     * Its `work` hands the connection to a relay, and keeps it. It is left out where the connection
     * is with a relay already and needs no test, and then no worker is involved.
     */
    bool relays;
} CheckoutTask;

/*
 * Queues for a connection for at most `max_wait`, then runs the task on it. Validating, working and
 * cleaning up are one trip to a worker. The checkout holds a reference to the tenant.
 */
Checkout *checkout_start(Tenant *tenant, GTimeSpan max_wait, const CheckoutTask *task, void *data);

/*
 * For a task that has taken defaults from `config`, which is borrowed until `done`. It is refused
 * if the tenant's records go elsewhere by the time that it has a connection.
 */
void checkout_rely_on(Checkout *checkout, const PoolConfig *config);

Tenant *checkout_tenant(const Checkout *checkout);

/* The settings under which a checkout that has a connection got it. */
const PoolConfig *checkout_config(const Checkout *checkout);

/* Runs another task on a kept checkout that is running none. */
void checkout_run(Checkout *checkout, const CheckoutTask *task, void *data);

/* Ends a kept checkout that is running no task, as CHECKOUT_RELEASE does. */
void checkout_release(Checkout *checkout);

/* For a kept checkout whose connection is with a relay. */
Connection *checkout_connection(const Checkout *checkout);

/* Ends such a checkout, whose session is fit for the relay's next client as it is. */
void checkout_return(Checkout *checkout);

/* Whether the pool is waiting for the connection: it is paused, has moved, or must reconnect. */
bool checkout_is_recalled(const Checkout *checkout);

/*
 * True if the checkout was still waiting: it is gone, and no callback follows. Otherwise its task
 * is with a worker, and `done` follows as usual.
 */
bool checkout_cancel(Checkout *checkout);

/* Has the driver abandon the running task's call. The connection is then closed. */
void checkout_interrupt(Checkout *checkout);
