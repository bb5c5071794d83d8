#include "src/service/client_transaction.h"

#include <sys/random.h>

#include "src/core/event_timer.h"
#include "src/service/dispatch.h"

enum {
    ID_BYTES = 16
};

struct Leases {
    struct event_base *loop;
    GHashTable *by_id;
    GTimeSpan longest_silence;
};

struct Lease {
    Leases *leases;
    char id[2 * ID_BYTES + 1];
    char *client;
    Tenant *tenant;
    Checkout *checkout;
    bool read_only;
    bool forfeit; /* a request was given up, so its client cannot know what a commit would hold */
    GTimeSpan abandoned_timeout;
    struct event *silence;
    Ticket *running;
    CheckoutNext next; /* what the running ticket's work returned */
    GQueue waiting;
};

Leases *leases_new(struct event_base *loop)
{
    Leases *leases = g_new(Leases, 1);
    *leases = (Leases){ loop, g_hash_table_new(g_str_hash, g_str_equal), NO_LIMIT };
    return leases;
}

void leases_free(Leases *leases)
{
    g_hash_table_unref(leases->by_id);
    g_free(leases);
}

guint leases_count(const Leases *leases)
{
    return g_hash_table_size(leases->by_id);
}

static Fault *gone(void)
{
    Fault *fault = fault_new(FAULT_UNKNOWN_TRANSACTION, "there is no such transaction");
    fault_hint(&fault, "it has ended, or was rolled back after an error, a restart or "
                       "abandoned_timeout of silence");
    return fault;
}

/* Its checkout has ended. */
static void lease_close(Lease *lease)
{
    g_hash_table_remove(lease->leases->by_id, lease->id);
    for (GList *place; (place = g_queue_pop_head_link(&lease->waiting));)
        ticket_fail(place->data, gone());
    event_free(lease->silence);
    tenant_unref(lease->tenant);
    g_free(lease->client);
    g_free(lease);
}

static void on_silence(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    Lease *lease = data;
    g_warning("rolling back an abandoned transaction on database \"%s\"",
              tenant_name(lease->tenant));
    checkout_release(lease->checkout);
    lease_close(lease);
}

static void await_client(Lease *lease)
{
    /* As unsigned numbers, NO_LIMIT is the longest of all. */
    uint64_t timeout =
        MIN((uint64_t)lease->abandoned_timeout, (uint64_t)lease->leases->longest_silence);
    if (!lease->running)
        event_timer_start(lease->silence, (GTimeSpan)timeout);
}

void leases_limit_silence(Leases *leases, GTimeSpan longest)
{
    GHashTableIter all;
    void *lease;

    leases->longest_silence = longest;
    g_hash_table_iter_init(&all, leases->by_id);
    while (g_hash_table_iter_next(&all, NULL, &lease))
        await_client(lease);
}

static void make_id(char *id)
{
    guchar bytes[ID_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        g_error("the system gives no random numbers");
    for (size_t i = 0; i < sizeof bytes; i++)
        g_snprintf(id + 2 * i, 3, "%02x", bytes[i]);
}

const char *lease_open(Ticket *ticket)
{
    Leases *leases = ticket->service->leases;
    Lease *lease = g_new(Lease, 1);
    *lease = (Lease){
        .leases = leases,
        .client = g_strdup(ticket_client_name(ticket)),
        .tenant = tenant_ref(ticket->tenant),
        .checkout = ticket->checkout,
        .read_only = ticket->options.read_only,
        .abandoned_timeout = ticket->service->embedded || ticket->pool->abandoned_timeout == 0
                                 ? NO_LIMIT
                                 : ticket->pool->abandoned_timeout,
        .silence = evtimer_new(leases->loop, on_silence, lease),
    };
    make_id(lease->id);
    g_hash_table_insert(leases->by_id, lease->id, lease);
    await_client(lease);
    return lease->id;
}

Lease *lease_find(const Ticket *ticket, Fault **fault)
{
    Lease *lease = g_hash_table_lookup(ticket->service->leases->by_id, ticket->options.transaction);
    if (lease && strcmp(lease->client, ticket_client_name(ticket)) == 0)
        return lease;
    fault_pass(fault, gone());
    return NULL;
}

Tenant *lease_tenant(const Lease *lease)
{
    return lease->tenant;
}

bool lease_is_read_only(const Lease *lease)
{
    return lease->read_only;
}

void lease_keep_alive(const Ticket *ticket)
{
    Lease *lease = lease_find(ticket, NULL);
    if (lease)
        await_client(lease);
}

static CheckoutNext work(Connection *connection, SchemaCache *cache, void *data)
{
    Lease *lease = data;
    bool goes_on = borrow_work(connection, cache, lease->running) == CHECKOUT_KEEP;
    return lease->next = goes_on ? CHECKOUT_KEEP : CHECKOUT_RELEASE;
}

static void serve_next(Lease *lease);

static void done(void *data, const Fault *fault)
{
    Lease *lease = data;
    Ticket *ticket = g_steal_pointer(&lease->running);
    bool kept = !fault && lease->next == CHECKOUT_KEEP;

    /* Success with this flag would say that the request's own SQL has committed. */
    WriteResult *result = &ticket->write.result;
    bool as_asked = ticket->route->traits & ROUTE_ENDS_TRANSACTION && !result->fault;
    result->transaction_ended = kept ? lease->forfeit && result->fault : !as_asked;

    if (kept && lease->forfeit)
        checkout_release(lease->checkout);
    if (kept && !lease->forfeit)
        serve_next(lease);
    else
        lease_close(lease);
    borrow_done(ticket, fault);
}

static void serve_next(Lease *lease)
{
    static const CheckoutTask task = { .work = work, .done = done };

    if (g_queue_is_empty(&lease->waiting)) {
        await_client(lease);
        return;
    }
    event_del(lease->silence);
    lease->running = g_queue_pop_head_link(&lease->waiting)->data;
    borrow_start(lease->running);
    checkout_run(lease->checkout, &task, lease);
}

static bool withdraw(Ticket *ticket)
{
    Lease *lease = ticket->runner;
    lease->forfeit = !lease->read_only;
    if (lease->running == ticket)
        checkout_interrupt(lease->checkout);
    else
        g_queue_unlink(&lease->waiting, &ticket->place);
    return lease->running != ticket;
}

void lease_run(Ticket *ticket)
{
    Fault *fault = NULL;
    Lease *lease = lease_find(ticket, &fault);
    if (!lease) {
        ticket_fail(ticket, fault);
        return;
    }
    ticket->runner = lease;
    ticket->withdraw = withdraw;
    ticket->place.data = ticket;
    g_queue_push_tail_link(&lease->waiting, &ticket->place);
    if (!lease->running)
        serve_next(lease);
}
