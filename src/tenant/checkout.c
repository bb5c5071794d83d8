/* Waits for a connection, runs the task on a worker, and retries if the connection was dead. */
#include "pool/driver/connection.h"
#include "pool/driver/relay.h"
#include "pool/driver/scope.h"
#include "src/tenant/internal.h"

enum {
    MAX_RETRIES = 2
};

typedef enum {
    CHECKOUT_WAITING,
    CHECKOUT_READY, /* granted or refused, and in ready_checkouts */
    CHECKOUT_RUNNING,
    CHECKOUT_IDLE, /* between tasks */
} CheckoutState;

struct Checkout {
    Waiter waiter; /* first, so that a pointer to it is one to the checkout */
    GList ready_link;
    CheckoutState state;
    Tenant *tenant;
    CheckoutTask task;
    void *data;
    const PoolConfig *relied_on; /* or NULL */
    bool kept;
    bool cancelled;
    guint retries;

    /* Held from the grant until the connection is returned, so a reload does not affect them. */
    Slot *slot;
    Connection *connection;
    const PoolConfig *config;
    SchemaCache *cache;
    guint move_count;

    /* Owned by the worker while the task runs. */
    bool test_first;
    bool verify_first;
    CheckoutNext next;
    ReturnReason return_reason;
    Fault *fault; /* why the task did not run */
};

Checkout *checkout_start(Tenant *tenant, GTimeSpan max_wait, const CheckoutTask *task, void *data)
{
    Checkout *checkout = g_new(Checkout, 1);

    *checkout = (Checkout){
        .ready_link.data = checkout, .tenant = tenant_ref(tenant), .task = *task, .data = data
    };
    pool_borrow(tenant_pool(tenant), &checkout->waiter, max_wait);
    return checkout;
}

void checkout_rely_on(Checkout *checkout, const PoolConfig *config)
{
    checkout->relied_on = config;
}

Tenant *checkout_tenant(const Checkout *checkout)
{
    return checkout->tenant;
}

const PoolConfig *checkout_config(const Checkout *checkout)
{
    return checkout->config;
}

static void checkout_free(Checkout *checkout)
{
    tenant_after_checkout(checkout->tenant);
    fault_free(checkout->fault);
    g_free(checkout);
}

static void mark_ready(Checkout *checkout)
{
    TenantResources *resources = tenant_resources(checkout->tenant);

    checkout->state = CHECKOUT_READY;
    g_queue_push_tail_link(&resources->ready_checkouts, &checkout->ready_link);
    event_active(resources->wakeup, 0, 0);
}

void checkout_grant(Waiter *waiter, Slot *slot)
{
    Checkout *checkout = (Checkout *)waiter;

    checkout->slot = slot;
    checkout->connection = slot_connection(slot);
    checkout->config = pool_config_ref(tenant_config(checkout->tenant));
    checkout->cache = tenant_use_schema_cache(checkout->tenant);
    checkout->move_count = tenant_move_count(checkout->tenant);
    checkout->test_first = slot_needs_test(slot) || checkout->connection->broken;
    checkout->verify_first = tenant_needs_verifying(checkout->tenant);
    mark_ready(checkout);
}

void checkout_refuse(Waiter *waiter, Fault *taken)
{
    Checkout *checkout = (Checkout *)waiter;

    checkout->fault = taken;
    mark_ready(checkout);
}

static void return_connection(Checkout *checkout, ReturnReason how, bool again)
{
    g_clear_pointer(&checkout->config, pool_config_unref);
    g_clear_pointer(&checkout->cache, schema_cache_unref);
    checkout->connection = NULL;
    if (again) {
        checkout->state = CHECKOUT_WAITING;
        fault_clear(&checkout->fault);
    }
    slot_return(g_steal_pointer(&checkout->slot), how, again ? &checkout->waiter : NULL);
    tenant_after_return(checkout->tenant);
}

static ReturnReason reset_connection(const Checkout *checkout)
{
    if (checkout->connection->broken)
        return RETURN_SERVER_LOST;
    if (!connection_clean(checkout->connection, &checkout->config->login))
        return RETURN_DISCARD;
    if (checkout->config->pool.test_on_return &&
        !connection_op_validate(checkout->config, checkout->connection, NULL))
        return RETURN_FAILED_TEST;
    return RETURN_HEALTHY;
}

static bool passes_tests(Checkout *checkout)
{
    Connection *connection = checkout->connection;

    if (checkout->test_first &&
        !connection_op_validate(checkout->config, connection, &checkout->fault))
        return false;
    bool needs_driver = checkout->verify_first || (checkout->task.work && !checkout->task.relays);
    if (needs_driver && !connection_op_end_relay(checkout->config, connection, &checkout->fault))
        return false;
    connection_set_scope(connection, &checkout->config->scope);
    return !checkout->verify_first || connection_verify_scope(connection, &checkout->fault);
}

/* The tenant's schema or role is missing, which is no fault of the connection's. */
static bool is_unknown(const Checkout *checkout)
{
    return checkout->verify_first && checkout->fault->code == FAULT_UNKNOWN_DATABASE;
}

static ReturnReason after_failed_test(const Checkout *checkout)
{
    if (is_unknown(checkout))
        return reset_connection(checkout);
    connection_set_scope(checkout->connection, NULL);
    /* After a timeout, testing the server's other connections would wait as long again. */
    return checkout->fault->code == FAULT_TIMEOUT ? RETURN_SERVER_LOST : RETURN_FAILED_TEST;
}

static void do_task(void *data)
{
    Checkout *checkout = data;

    if (!passes_tests(checkout)) {
        checkout->return_reason = after_failed_test(checkout);
        return;
    }
    checkout->test_first = false;
    checkout->next = CHECKOUT_RELEASE;
    if (checkout->task.work)
        checkout->next = checkout->task.work(checkout->connection, checkout->cache, checkout->data);
    if (checkout->next != CHECKOUT_KEEP)
        checkout->return_reason = reset_connection(checkout);
}

static void finish(Checkout *checkout)
{
    if (checkout->task.done)
        checkout->task.done(checkout->data, checkout->fault);
    checkout_free(checkout);
}

static bool should_retry(Checkout *checkout)
{
    if (checkout->kept || checkout->cancelled)
        return false;
    if (checkout->fault)
        return !is_unknown(checkout) && !slot_is_new_to(checkout->slot, &checkout->waiter);
    return checkout->next == CHECKOUT_RETRY && checkout->retries++ < MAX_RETRIES;
}

static void after_task(void *data)
{
    Checkout *checkout = data;

    checkout->state = CHECKOUT_IDLE;
    if (!checkout->fault && checkout->verify_first) {
        checkout->verify_first = false;
        tenant_record_verified(checkout->tenant, checkout->config);
    }
    if (checkout->fault && !is_unknown(checkout)) {
        checkout->fault->code = FAULT_UNAVAILABLE;
        fault_prefix(&checkout->fault, "a connection of pool \"%s\" failed its test: ",
                     tenant_name(checkout->tenant));
    } else if (!checkout->fault && checkout->next == CHECKOUT_KEEP) {
        checkout->kept = true;
        checkout->task.done(checkout->data, NULL);
        return;
    }

    bool again = should_retry(checkout);
    if (checkout->connection->interrupted)
        checkout->return_reason = RETURN_DISCARD;
    return_connection(checkout, checkout->return_reason, again);
    if (!again)
        finish(checkout);
}

static void refuse_if_moved(Checkout *checkout)
{
    const PoolConfig *before = checkout->relied_on;

    /* With another identity, its key would be saved for one tenant and its rows for another. */
    if (!before || before == checkout->config ||
        (write_options_same_destination(&before->write, &checkout->config->write) &&
         g_strcmp0(before->identity, checkout->config->identity) == 0))
        return;
    return_connection(checkout, RETURN_UNUSED, false);
    fault_set(&checkout->fault, FAULT_UNAVAILABLE,
              "the settings that say where pool \"%s\" writes changed while the request waited",
              tenant_name(checkout->tenant));
    fault_hint(&checkout->fault, "send it again");
}

static bool is_ready_for_relay(const Checkout *checkout)
{
    return checkout->task.relays && checkout->connection->relay && !checkout->test_first &&
           !checkout->verify_first;
}

void checkout_resume(Checkout *checkout)
{
    TenantResources *resources = tenant_resources(checkout->tenant);

    g_queue_unlink(&resources->ready_checkouts, &checkout->ready_link);
    checkout->state = CHECKOUT_RUNNING;
    if (!checkout->fault && !checkout->kept)
        refuse_if_moved(checkout);
    if (checkout->fault) {
        finish(checkout);
        return;
    }
    if (checkout->task.start)
        checkout->task.start(checkout->data);
    checkout->task.start = NULL;
    if (is_ready_for_relay(checkout)) {
        checkout->next = CHECKOUT_KEEP;
        after_task(checkout);
        return;
    }
    connection_unwatch(checkout->connection);
    thread_pool_run(resources->completions, do_task, after_task, checkout);
}

void checkout_run(Checkout *checkout, const CheckoutTask *task, void *data)
{
    g_assert(checkout->state == CHECKOUT_IDLE);
    checkout->task = *task;
    checkout->data = data;
    mark_ready(checkout);
}

void checkout_release(Checkout *checkout)
{
    checkout_run(checkout, &(CheckoutTask){ NULL }, NULL);
}

Connection *checkout_connection(const Checkout *checkout)
{
    return checkout->connection;
}

void checkout_return(Checkout *checkout)
{
    if (checkout->config->pool.test_on_return) {
        checkout_release(checkout);
        return;
    }
    return_connection(checkout, RETURN_HEALTHY, false);
    checkout_free(checkout);
}

bool checkout_is_recalled(const Checkout *checkout)
{
    return pool_is_paused(tenant_pool(checkout->tenant)) ||
           tenant_move_count(checkout->tenant) != checkout->move_count;
}

bool checkout_cancel(Checkout *checkout)
{
    if (checkout->kept || checkout->state == CHECKOUT_RUNNING || checkout->state == CHECKOUT_IDLE) {
        checkout->cancelled = true;
        return false;
    }
    if (checkout->state == CHECKOUT_WAITING)
        pool_cancel(&checkout->waiter);
    else
        g_queue_unlink(&tenant_resources(checkout->tenant)->ready_checkouts, &checkout->ready_link);
    if (checkout->slot)
        return_connection(checkout, RETURN_UNUSED, false);
    checkout_free(checkout);
    return true;
}

void checkout_interrupt(Checkout *checkout)
{
    if (checkout->connection) {
        checkout->cancelled = true;
        checkout->connection->interrupted = true;
    }
}
