/*
 * A pattern without a directory serves any name, and only a login shows whether its database
 * exists. Such a tenant is therefore probed, unless it has connected before.
 */
#include "src/service/router/name_check.h"

#include "src/core/event_timer.h"
#include "src/service/dispatch.h"
#include "src/service/router/route_options.h"

/* For how long probes may go unanswered, and so one tenant's outage hold up the others. */
static const GTimeSpan PATIENCE = 2 * G_TIME_SPAN_SECOND;

enum {
    NAMES_IN_A_TURN = 64, /* of the loop */
    MOST_PROBES = 64,
};

struct NameCheck {
    const Split *split;
    Callback *done;
    void *data;

    NameWait *wait; /* for the directories that lack some of the names; or NULL */
    struct event *turn;
    struct event *silence;
    guint next; /* among the routes */
    GQueue probes;
    bool has_stopped_probing;
    bool has_refused;
    bool may_queue;
    Fault *fault;
};

typedef struct {
    GList link;
    NameCheck *check; /* NULL once nobody waits for it */
    DatabaseRoute *route;
    Checkout *checkout;
} Probe;

static void refuse_if_unknown(NameCheck *check, DatabaseRoute *route, const Fault *cause)
{
    if (!cause || cause->code != FAULT_UNKNOWN_DATABASE)
        return;
    route->refusal = fault_copy(cause);
    check->has_refused = true;
}

static CheckoutNext do_nothing(Connection *connection G_GNUC_UNUSED,
                               SchemaCache *cache G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    return CHECKOUT_RELEASE;
}

static void on_probed(void *data, const Fault *fault)
{
    g_autofree Probe *probe = data;
    NameCheck *check = probe->check;
    if (!check)
        return;
    g_queue_unlink(&check->probes, &probe->link);
    refuse_if_unknown(check, probe->route, fault);
    event_timer_start(check->silence, PATIENCE);
    event_timer_start(check->turn, 0);
}

static void start_probe(NameCheck *check, DatabaseRoute *route, Tenant *tenant)
{
    static const CheckoutTask task = { .work = do_nothing, .done = on_probed };
    Probe *probe = g_new(Probe, 1);

    *probe = (Probe){ { probe }, check, route };
    if (check->probes.length == 0)
        event_timer_start(check->silence, PATIENCE);
    g_queue_push_tail_link(&check->probes, &probe->link);
    probe->checkout = checkout_start(tenant, 2 * PATIENCE, &task, probe);
}

static void stop_probing(NameCheck *check)
{
    check->has_stopped_probing = true;
    for (GList *link; (link = g_queue_pop_head_link(&check->probes));) {
        Probe *probe = link->data;
        probe->check = NULL;
        if (dispatch_abort(probe->checkout))
            g_free(probe);
    }
}

static bool needs_probe(const Tenant *tenant)
{
    const PoolConfig *pool = tenant_config(tenant);
    return pool_config_learns_tenant_by_login(pool) && !tenant_is_known_to_exist(tenant);
}

/* Its own request will then answer retry. */
static bool is_expected(const Config *config, const DatabaseName *name)
{
    const DirectorySource *source = config_directory_of(config, name);
    return source && directory_source_settings(source)->missing_database == MISSING_DATABASE_RETRY;
}

static void check_route(NameCheck *check, DatabaseRoute *route)
{
    const Admission *admission = check->split->admission;
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Tenant) tenant =
        tenant_manager_get(admission->service->tenant_manager, &route->name, &fault);

    route->is_checked = true;
    check->may_queue |= tenant && tenant_config(tenant)->write.delivery != DELIVERY_DIRECT &&
                        !write_option_set_has(&check->split->request->given, "delivery");
    if (!tenant && !is_expected(admission->config, &route->name))
        refuse_if_unknown(check, route, fault);
    else if (tenant &&
             route_options_check_pool(admission, check->split->request, tenant_config(tenant),
                                      &check->fault) &&
             !check->has_stopped_probing && needs_probe(tenant))
        start_probe(check, route, tenant);
}

static void on_turn(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    NameCheck *check = data;
    const GPtrArray *routes = route_table_routes(check->split->table);
    guint end = MIN(check->next + NAMES_IN_A_TURN, routes->len);

    while (check->next < end && check->probes.length < MOST_PROBES && !check->fault) {
        DatabaseRoute *route = routes->pdata[check->next++];
        if (!route->is_checked)
            check_route(check, route);
    }
    if (check->fault || (check->next == routes->len && check->probes.length == 0))
        check->done(check->data);
    else if (check->next < routes->len && check->probes.length < MOST_PROBES)
        event_timer_start(check->turn, 0);
}

static void on_silence(evutil_socket_t none G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    NameCheck *check = data;

    if (check->probes.length > 0)
        stop_probing(check);
    event_timer_start(check->turn, 0);
}

static void on_listed(void *data)
{
    NameCheck *check = data;

    check->wait = NULL;
    event_timer_start(check->turn, 0);
}

static NameWait *await_directories(NameCheck *check)
{
    const GPtrArray *routes = route_table_routes(check->split->table);
    TenantManager *manager = check->split->admission->service->tenant_manager;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);

    for (guint i = 0; i < routes->len; i++) {
        DatabaseRoute *route = routes->pdata[i];
        if (!route->is_checked)
            g_ptr_array_add(names, route->name.text);
    }
    return directory_watcher_await(tenant_manager_watcher(manager),
                                   (const char *const *)names->pdata, on_listed, check);
}

NameCheck *name_check_start(const Split *split, Callback *done, void *data)
{
    struct event_base *loop = split->admission->service->loop;
    NameCheck *check = g_new(NameCheck, 1);

    *check = (NameCheck){ split, done, data, .turn = evtimer_new(loop, on_turn, check),
                          .silence = evtimer_new(loop, on_silence, check) };
    if (!(check->wait = await_directories(check)))
        event_timer_start(check->turn, 0);
    return check;
}

const Fault *name_check_fault(const NameCheck *check)
{
    return check->fault;
}

bool name_check_has_refused(const NameCheck *check)
{
    return check->has_refused;
}

bool name_check_may_queue(const NameCheck *check)
{
    return check->may_queue;
}

void name_check_free(NameCheck *check)
{
    g_clear_pointer(&check->wait, name_wait_cancel);
    stop_probing(check);
    event_free(check->silence);
    event_free(check->turn);
    fault_free(check->fault);
    g_free(check);
}
