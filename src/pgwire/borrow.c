#include "src/pgwire/borrow.h"

#include <sys/socket.h>

#include "src/core/event_timer.h"
#include "src/service/request_log.h"

static const Operation transaction_operation = {
    .name = "postgres",
    .permissions = ALLOW_SQL,
    .traits = OPERATION_USES_DATABASE | OPERATION_NAMES_POOL,
};

/* Not even trusted_sql lets a client in, so none is given. */
static bool refuse_tenant_column(const PoolConfig *pool, Fault **fault)
{
    return access_require_own_sql(NULL, pool, fault) ||
           fault_hint(fault, "use a pool with tenant_schema, tenant_role or tenant_setting");
}

static bool admit(Admission *admission, WireClient *client, Fault **fault)
{
    RequestSpec spec = {
        .operation = &transaction_operation,
        .caller = { .peer = &client->peer, .token = client->token },
        .label = "PostgreSQL's protocol",
        .subject = client->database,
    };

    admission_init(admission, client->server->service, &spec);
    return admission_decide(admission, NULL, fault) &&
           (admission_is_pending(admission) || refuse_tenant_column(admission->pool, fault));
}

static void resume_admission(WireClient *client)
{
    if (admission_resume(client->admission, NULL, &client->fault))
        refuse_tenant_column(client->admission->pool, &client->fault);
}

static void on_name_wait_over(void *data)
{
    WireClient *client = data;

    client->name_wait = NULL;
    resume_admission(client);
    wire_socket_wake(&client->socket);
}

static void add_borrower(WireClient *client)
{
    WireServer *server = client->server;

    if (client->borrower_link.data)
        return;
    client->borrower_link.data = client;
    g_queue_push_tail_link(&server->borrowers, &client->borrower_link);
    server->service->relayed++;
    if (!evtimer_pending(server->patrol, NULL))
        event_timer_start(server->patrol, PATROL_INTERVAL);
}

void borrow_admit(WireClient *client)
{
    client->admission = g_new(Admission, 1);
    client->times = (RequestTimes){ .arrived = client->last_heard };
    client->has_failed = false;
    add_borrower(client);
    if (!admit(client->admission, client, &client->fault) ||
        !admission_is_pending(client->admission))
        return;
    client->name_wait = admission_await_name(client->admission, on_name_wait_over, client);
    if (!client->name_wait)
        resume_admission(client);
}

void borrow_count(WireClient *client, const Fault *fault)
{
    g_autofree Admission *admission = g_steal_pointer(&client->admission);
    WriteResult result = { .outcome = client->has_failed ? OUTCOME_FAILURE : OUTCOME_SUCCESS };

    if (!admission)
        return;
    g_clear_pointer(&client->name_wait, name_wait_cancel);
    client->times.finished = client->last_heard;
    if (fault)
        write_result_fail(&result, fault_copy(fault));
    metrics_count_request(client->server->service->metrics, admission, &result, &client->times);
    request_log_if_slow(admission, &result, &client->times);
    fault_free(result.fault);
    admission_clear(admission);
}

Fault *borrow_check_pinned(WireClient *client)
{
    Admission admission;
    Fault *fault = NULL;

    if (admit(&admission, client, &fault) &&
        (admission.tenant != checkout_tenant(client->checkout) ||
         checkout_is_recalled(client->checkout))) {
        fault = WIRE_ERROR(SQLSTATE_ADMIN_SHUTDOWN, FAULT_UNAVAILABLE,
                           "the pool has been paused, moved or removed, and the session has state "
                           "that cannot follow");
        fault_hint(&fault, "connect again");
    }
    admission_clear(&admission);
    return fault;
}

bool borrow_would_wait(const WireClient *client)
{
    PoolStats stats = pool_stats(tenant_pool(client->admission->tenant));
    int64_t most = client->admission->pool->pool.max_total;

    return stats.active > 0 && (stats.waiting > stats.opening || stats.active == most);
}

/* On a worker, while the loop leaves these two fields of the client alone. */
static CheckoutNext hand_over(Connection *connection, SchemaCache *cache G_GNUC_UNUSED, void *data)
{
    WireClient *client = data;

    fault_clear(&client->hand_over_fault);
    if (server_session_begin(connection, client->login, &client->hand_over_fault))
        return CHECKOUT_KEEP;
    return connection->broken ? CHECKOUT_RETRY : CHECKOUT_RELEASE;
}

static void on_granted(void *data)
{
    WireClient *client = data;
    client->login = &checkout_config(client->checkout)->login;
}

static void on_checkout_done(void *data, const Fault *fault)
{
    WireClient *client = data;

    if (fault || client->hand_over_fault) {
        client->fault = fault_copy(fault ? fault : client->hand_over_fault);
        /* That of the pool's own login would be taken for a verdict on the client's. */
        *client->fault->sqlstate = '\0';
        client->checkout = NULL;
    } else {
        client->session = server_session_of(checkout_connection(client->checkout));
        wire_socket_watch(&client->session->socket, client->server->service->loop,
                          client->socket.callback, client);
    }
    fault_clear(&client->hand_over_fault);
    wire_socket_wake(&client->socket);
}

void borrow_start(WireClient *client)
{
    static const CheckoutTask task = { on_granted, hand_over, on_checkout_done, .relays = true };
    const Admission *admission = client->admission;

    client->times.queued = client->last_heard;
    client->checkout =
        checkout_start(admission->tenant, admission->pool->pool.max_wait, &task, client);
}

void borrow_set_pinned(WireClient *client, bool is_pinned)
{
    int change = is_pinned - client->is_pinned;

    client->is_pinned = is_pinned;
    client->server->service->pinned += change;
    tenant_count_pinned(checkout_tenant(client->checkout), change);
}

static void return_connection(WireClient *client, SessionCondition condition)
{
    ServerSession *session = g_steal_pointer(&client->session);

    borrow_set_pinned(client, false);
    server_session_leave(session, client->server->service->loop);
    if (condition == SESSION_CLEAN) {
        checkout_return(client->checkout);
        return;
    }
    if (condition == SESSION_SPOILT) {
        /* Or libpq's last word could complete a message that was cut short. */
        shutdown(session->socket.socket.descriptor, SHUT_WR);
        checkout_interrupt(client->checkout);
    }
    checkout_release(client->checkout);
}

bool borrow_end(WireClient *client, SessionCondition condition)
{
    if (client->session)
        return_connection(client, condition);
    else if (client->checkout && !checkout_cancel(client->checkout))
        return false;
    client->checkout = NULL;
    borrow_count(client, client->fault);
    fault_clear(&client->fault);
    if (g_steal_pointer(&client->borrower_link.data)) {
        g_queue_unlink(&client->server->borrowers, &client->borrower_link);
        client->server->service->relayed--;
    }
    return true;
}
