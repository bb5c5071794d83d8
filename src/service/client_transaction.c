#include "src/service/client_transaction.h"

#include <sys/random.h>

#include "src/core/event_timer.h"
#include "src/service/activity.h"

enum {
    ID_BYTES = 16,
    MOST_CANCELLED_IDS = 1000,
};

struct ClientTransactions {
    struct event_base *loop;
    GHashTable *by_id;
    GTimeSpan longest_idle_time;
    GQueue cancelled_ids; /* the latest that an operator has cancelled */
};

struct ClientTransaction {
    ClientTransactions *all;
    char id[2 * ID_BYTES + 1];
    char *client;
    uint64_t number;
    gint64 began;
    Tenant *tenant;
    const PoolConfig *config;
    Checkout *checkout;
    const CheckoutTask *task;
    bool read_only;
    bool must_roll_back; /* after a cancellation, its client cannot know what it holds */
    GTimeSpan abandoned_timeout;
    struct event *idle_timer;
    Request *running;
    CheckoutNext next; /* what the running request's work returned */
    GQueue waiting;
};

ClientTransactions *client_transactions_new(struct event_base *loop)
{
    ClientTransactions *all = g_new(ClientTransactions, 1);
    *all = (ClientTransactions){ loop, g_hash_table_new(g_str_hash, g_str_equal), NO_LIMIT };
    return all;
}

void client_transactions_free(ClientTransactions *all)
{
    g_hash_table_unref(all->by_id);
    g_queue_clear_full(&all->cancelled_ids, g_free);
    g_free(all);
}

guint client_transactions_count(const ClientTransactions *all)
{
    return g_hash_table_size(all->by_id);
}

static Fault *unknown_transaction(ClientTransactions *all, const char *id)
{
    if (g_queue_find_custom(&all->cancelled_ids, id, (GCompareFunc)strcmp))
        return fault_new(FAULT_UNKNOWN_TRANSACTION, CANCELLED_BY_OPERATOR " the transaction");

    Fault *fault = fault_new(FAULT_UNKNOWN_TRANSACTION, "there is no such transaction");
    fault_hint(&fault, "it has ended, or was rolled back after an error, a restart or "
                       "abandoned_timeout of silence");
    return fault;
}

/* Call it once the checkout is released. Fails the requests that still wait. */
static void transaction_close(ClientTransaction *transaction)
{
    g_hash_table_remove(transaction->all->by_id, transaction->id);
    g_autoptr(Fault) fault = transaction->waiting.length > 0
                                 ? unknown_transaction(transaction->all, transaction->id)
                                 : NULL;
    while (transaction->waiting.length > 0)
        transaction->task->done(g_queue_pop_head(&transaction->waiting), fault);
    event_free(transaction->idle_timer);
    pool_config_unref(transaction->config);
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
                           (uint64_t)transaction->all->longest_idle_time);
    if (!transaction->running)
        event_timer_start(transaction->idle_timer, (GTimeSpan)timeout);
}

void client_transactions_limit_idle_time(ClientTransactions *all, GTimeSpan longest)
{
    GHashTableIter each;
    void *transaction;

    all->longest_idle_time = longest;
    g_hash_table_iter_init(&each, all->by_id);
    while (g_hash_table_iter_next(&each, NULL, &transaction))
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

const char *client_transaction_open(const Admission *admission, Checkout *checkout,
                                    const CheckoutTask *task)
{
    ClientTransactions *all = admission->service->transactions;
    GTimeSpan timeout = admission->pool->abandoned_timeout;
    ClientTransaction *transaction = g_new(ClientTransaction, 1);
    *transaction = (ClientTransaction){
        .all = all,
        .client = g_strdup(admission->client_name),
        .number = admission->number,
        .began = g_get_monotonic_time(),
        .tenant = tenant_ref(admission->tenant),
        .config = pool_config_ref(checkout_config(checkout)),
        .checkout = checkout,
        .task = task,
        .read_only = admission->options.read_only,
        .abandoned_timeout = admission->service->is_local || timeout == 0 ? NO_LIMIT : timeout,
        .idle_timer = evtimer_new(all->loop, on_abandoned, transaction),
    };
    make_id(transaction->id);
    g_hash_table_insert(all->by_id, transaction->id, transaction);
    start_idle_timer(transaction);
    return transaction->id;
}

ClientTransaction *client_transaction_find(const Admission *admission, Fault **fault)
{
    ClientTransaction *transaction = g_hash_table_lookup(admission->service->transactions->by_id,
                                                         admission->options.transaction);
    if (transaction && strcmp(transaction->client, admission->client_name) == 0)
        return transaction;
    if (fault)
        fault_pass(fault, unknown_transaction(admission->service->transactions,
                                              admission->options.transaction));
    return NULL;
}

Tenant *client_transaction_tenant(const ClientTransaction *transaction)
{
    return transaction->tenant;
}

const PoolConfig *client_transaction_config(const ClientTransaction *transaction)
{
    return transaction->config;
}

bool client_transaction_is_read_only(const ClientTransaction *transaction)
{
    return transaction->read_only;
}

void client_transaction_keep_alive(const Admission *admission)
{
    ClientTransaction *transaction = client_transaction_find(admission, NULL);
    if (transaction)
        start_idle_timer(transaction);
}

static CheckoutNext work(Connection *connection, SchemaCache *cache, void *data)
{
    ClientTransaction *transaction = data;
    bool kept = transaction->task->work(connection, cache, transaction->running) == CHECKOUT_KEEP;
    return transaction->next = kept ? CHECKOUT_KEEP : CHECKOUT_RELEASE;
}

static void serve_next(ClientTransaction *transaction);

static void done(void *data, const Fault *fault)
{
    ClientTransaction *transaction = data;
    const CheckoutTask *task = transaction->task;
    Request *request = g_steal_pointer(&transaction->running);
    bool kept = !fault && transaction->next == CHECKOUT_KEEP;

    if (kept && transaction->must_roll_back)
        checkout_release(transaction->checkout);
    if (kept && !transaction->must_roll_back)
        serve_next(transaction);
    else
        transaction_close(transaction);
    task->done(request, fault);
}

static void serve_next(ClientTransaction *transaction)
{
    if (g_queue_is_empty(&transaction->waiting)) {
        start_idle_timer(transaction);
        return;
    }
    event_del(transaction->idle_timer);
    transaction->running = g_queue_pop_head(&transaction->waiting);
    transaction->task->start(transaction->running);
    checkout_run(transaction->checkout, &(CheckoutTask){ .work = work, .done = done }, transaction);
}

void client_transaction_run(ClientTransaction *transaction, Request *request)
{
    g_queue_push_tail(&transaction->waiting, request);
    if (!transaction->running)
        serve_next(transaction);
}

bool client_transaction_cancel(ClientTransaction *transaction, Request *request)
{
    transaction->must_roll_back |= !transaction->read_only;
    if (transaction->running == request)
        checkout_interrupt(transaction->checkout);
    return g_queue_remove(&transaction->waiting, request);
}

void client_transactions_list(const ClientTransactions *all, GArray *activities)
{
    GHashTableIter each;
    void *value;

    g_hash_table_iter_init(&each, all->by_id);
    while (g_hash_table_iter_next(&each, NULL, &value)) {
        ClientTransaction *transaction = value;
        Activity activity = {
            .kind = ACTIVITY_TRANSACTION,
            .owner = transaction,
            .number = transaction->number,
            .client = transaction->client,
            .database = tenant_name(transaction->tenant),
            .state = transaction->running ? "running" : "idle",
            .since = transaction->began,
        };
        g_array_append_val(activities, activity);
    }
}

uint64_t client_transaction_number(const ClientTransaction *transaction)
{
    return transaction->number;
}

Request *client_transaction_running(const ClientTransaction *transaction)
{
    return transaction->running;
}

void client_transaction_cancel_for_operator(ClientTransaction *transaction)
{
    GQueue *ids = &transaction->all->cancelled_ids;

    g_queue_push_head(ids, g_strdup(transaction->id));
    if (ids->length > MOST_CANCELLED_IDS)
        g_free(g_queue_pop_tail(ids));
    transaction->must_roll_back = true;
    if (!transaction->running) {
        checkout_release(transaction->checkout);
        transaction_close(transaction);
    }
}
