/*
 * Borrowed transactions: each a connection that stays with one client between its requests, which
 * run on it in turn. Loop thread only.
 */
#pragma once

#include "src/service/request.h"

typedef struct Lease Lease;

Leases *leases_new(struct event_base *loop);
void leases_free(Leases *leases); /* only when none is left */
guint leases_count(const Leases *leases);

/* Lowers abandoned_timeout for every lease, from now on. */
void leases_limit_silence(Leases *leases, GTimeSpan longest);

/* Takes over the ticket's kept checkout, in which it has begun a transaction. Returns the id. */
const char *lease_open(Ticket *ticket);

/* The one that the ticket's `transaction` names, if it is open and its client's own. */
Lease *lease_find(const Ticket *ticket, Fault **fault);

Tenant *lease_tenant(const Lease *lease);
bool lease_is_read_only(const Lease *lease);

/* Notes that the client is not silent. */
void lease_keep_alive(const Ticket *ticket);

/* Runs the ticket's work when its turn comes, and finishes it. Only CHECKOUT_KEEP leaves the lease.
 */
void lease_run(Ticket *ticket);
