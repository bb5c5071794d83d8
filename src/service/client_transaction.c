#include "src/service/client_transaction.h"

#include <sys/random.h>

#include "src/core/event_timer.h"
#include "src/service/dispatch.h"

enum {
    ID_BYTES = 16
};

struct ClientTransactions {
    struct event_base *loop;
    GHashTable *by_id;
    GTimeSpan longest_idle_time;
};

struct ClientTransaction {
    ClientTransactions *transactions;
    char id[2 * ID_BYTES + 1];
    char *client;
    Tenant *tenant;
    Checkout *checkout;
    bool read_only;
    bool must_roll_back; /* a request was given up, so its client cannot know what a commit would
                            hold */
    GTimeSpan abandoned_timeout;
    struct event *idle_timer;
    Request *running;
    CheckoutNext next; /* what the running request's work returned */
    GQueue waiting;
};

ClientTransactions *client_transactions_new(struct event_base *loop)
{
    ClientTransactions *transactions = g_new(ClientTransactions, 1);
    *transactions =
        (ClientTransactions){ loop, g_hash_table_new(g_str_hash, g_str_equal), NO_LIMIT };
    return transactions;
}

void client_transactions_free(ClientTransactions *transactions)
{
    g_hash_table_unref(transactions->by_id);
    g_free(transactions);
}

guint client_transactions_count(const ClientTransactions *transactions)
{
    return g_hash_table_size(transactions->by_id);
}

static Fault *unknown_transaction(void)
{
    Fault *fault = fault_new(FAULT_UNKNOWN_TRANSACTION, "there is no such transaction");
    fault_hint(&fault, "it has ended, or was rolled back after an error, a restart or "
                       "abandoned_timeout of silence");
    return fault;
}

/* Its checkout has ended. */
static void transaction_close(ClientTransaction *transaction)
{
    g_hash_table_remove(transaction->transactions->by_id, transaction->id);
    for (GList *place; (place = g_queue_pop_head_link(&transaction->waiting));)
        request_fail(place->data, unknown_transaction());
    event_free(transaction->idle_timer);
    tenant_unref(transaction->tenant);
    g_free(transaction->client);
    g_free(transaction);
}

static void on_abandoned(evutil_socket_t unused G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    ClientTransaction *transaction = data;
    g_warning("rolling back an abandoned transaction on database \"%s\"",
              tenant_name(transaction->tenant));
    checkout_release(transaction->checkout);
    transaction_close(transaction);
}

static void start_idle_timer(ClientTransaction *transaction)
{
    /* As unsigned numbers, NO_LIMIT is the longest of all. */
    uint64_t timeout = MIN((uint64_t)transaction->abandoned_timeout,
                           (uint64_t)transaction->transactions->longest_idle_time);
    if (!transaction->running)
        event_timer_start(transaction->idle_timer, (GTimeSpan)timeout);
}

void client_transactions_limit_idle_time(ClientTransactions *transactions, GTimeSpan longest)
{
    GHashTableIter all;
    void *transaction;

    transactions->longest_idle_time = longest;
    g_hash_table_iter_init(&all, transactions->by_id);
    while (g_hash_table_iter_next(&all, NULL, &transaction))
        start_idle_timer(transaction);
}

static void make_id(char *id)
{
    guchar bytes[ID_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        g_error("the system gives no random numbers");
    for (size_t i = 0; i < sizeof bytes; i++)
        g_snprintf(id + 2 * i, 3, "%02x", bytes[i]);
}

const char *client_transaction_open(Request *request)
{
    ClientTransactions *transactions = request->service->transactions;
    ClientTransaction *transaction = g_new(ClientTransaction, 1);
    *transaction = (ClientTransaction){
        .transactions = transactions,
        .client = g_strdup(request_client_name(request)),
        .tenant = tenant_ref(request->tenant),
        .checkout = request->checkout,
        .read_only = request->options.read_only,
        .abandoned_timeout = request->service->embedded || request->pool->abandoned_timeout == 0
                                 ? NO_LIMIT
                                 : request->pool->abandoned_timeout,
        .idle_timer = evtimer_new(transactions->loop, on_abandoned, transaction),
    };
    make_id(transaction->id);
    g_hash_table_insert(transactions->by_id, transaction->id, transaction);
    start_idle_timer(transaction);
    return transaction->id;
}

ClientTransaction *client_transaction_find(const Request *request, Fault **fault)
{
    ClientTransaction *transaction =
        g_hash_table_lookup(request->service->transactions->by_id, request->options.transaction);
    if (transaction && strcmp(transaction->client, request_client_name(request)) == 0)
        return transaction;
    fault_pass(fault, unknown_transaction());
    return NULL;
}

Tenant *client_transaction_tenant(const ClientTransaction *transaction)
{
    return transaction->tenant;
}

bool client_transaction_is_read_only(const ClientTransaction *transaction)
{
    return transaction->read_only;
}

void client_transaction_keep_alive(const Request *request)
{
    ClientTransaction *transaction = client_transaction_find(request, NULL);
    if (transaction)
        start_idle_timer(transaction);
}

static CheckoutNext work(Connection *connection, SchemaCache *cache, void *data)
{
    ClientTransaction *transaction = data;
    bool goes_on = borrow_work(connection, cache, transaction->running) == CHECKOUT_KEEP;
    return transaction->next = goes_on ? CHECKOUT_KEEP : CHECKOUT_RELEASE;
}

static void serve_next(ClientTransaction *transaction);

static void done(void *data, const Fault *fault)
{
    ClientTransaction *transaction = data;
    Request *request = g_steal_pointer(&transaction->running);
    bool kept = !fault && transaction->next == CHECKOUT_KEEP;

    /* Success with this flag would say that the request's own SQL has committed. */
    WriteResult *result = &request->write.result;
    bool as_asked = request->route->traits & ROUTE_ENDS_TRANSACTION && !result->fault;
    result->transaction_ended = kept ? transaction->must_roll_back && result->fault : !as_asked;

    if (kept && transaction->must_roll_back)
        checkout_release(transaction->checkout);
    if (kept && !transaction->must_roll_back)
        serve_next(transaction);
    else
        transaction_close(transaction);
    borrow_done(request, fault);
}

static void serve_next(ClientTransaction *transaction)
{
    static const CheckoutTask task = { .work = work, .done = done };

    if (g_queue_is_empty(&transaction->waiting)) {
        start_idle_timer(transaction);
        return;
    }
    event_del(transaction->idle_timer);
    transaction->running = g_queue_pop_head_link(&transaction->waiting)->data;
    borrow_start(transaction->running);
    checkout_run(transaction->checkout, &task, transaction);
}

static bool withdraw(Request *request)
{
    ClientTransaction *transaction = request->runner;
    transaction->must_roll_back = !transaction->read_only;
    if (transaction->running == request)
        checkout_interrupt(transaction->checkout);
    else
        g_queue_unlink(&transaction->waiting, &request->place);
    return transaction->running != request;
}

void client_transaction_run(Request *request)
{
    Fault *fault = NULL;
    ClientTransaction *transaction = client_transaction_find(request, &fault);
    if (!transaction) {
        request_fail(request, fault);
        return;
    }
    request->runner = transaction;
    request->withdraw = withdraw;
    request->place.data = request;
    g_queue_push_tail_link(&transaction->waiting, &request->place);
    if (!transaction->running)
        serve_next(transaction);
}
