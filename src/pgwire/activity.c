#include "src/pgwire/activity.h"

#include "src/pgwire/client.h"

static bool awaits_server(const WireClient *client)
{
    return client->session && !server_session_is_at_rest(client->session);
}

static const char *state_of(const WireClient *client)
{
    switch (client->state) {
    case CLIENT_ADMITTING:
    case CLIENT_WAITING:
        return "waiting";
    case CLIENT_PINNED:
        return "pinned";
    case CLIENT_CLOSING:
        return "cancelling";
    default:
        return awaits_server(client) ? "running" : "idle";
    }
}

/* Between transactions it has no admission. Its process id is no secret, and as good a number. */
static void describe_pinned(const WireClient *client, Activity *activity)
{
    const ClientConfig *config = NULL;
    Caller caller = { .peer = &client->peer, .token = client->token };

    if (access_identify(client->server->service->config, &caller, &config, NULL) && config)
        activity->client = config->name;
    activity->number = client->process_id;
    activity->database = tenant_name(checkout_tenant(client->checkout));
    activity->since = client->times.finished;
}

static void list_borrowers(const WireServer *server, GArray *activities)
{
    for (const GList *link = server->borrowers.head; link; link = link->next) {
        const WireClient *client = link->data;
        const Admission *admission = client->admission;
        Activity activity = { ACTIVITY_POSTGRES, link->data, .state = state_of(client) };

        if (admission) {
            activity.number = admission->number;
            activity.client = admission->client_name;
            activity.database = activity_database_of(admission);
            activity.since = client->times.arrived;
        } else {
            describe_pinned(client, &activity);
        }
        g_array_append_val(activities, activity);
    }
}

/* As it closes, its statement is cancelled on the server and its transaction is rolled back. */
static bool cancel_borrower(void *data)
{
    WireClient *client = data;
    bool may_commit = client->state == CLIENT_INSPECTING || client->state == CLIENT_CLOSING ||
                      (client->state == CLIENT_ACTIVE &&
                       (awaits_server(client) || client->session->status == TRANSACTION_IDLE));

    client_fail(client, WIRE_ERROR(SQLSTATE_ADMIN_SHUTDOWN, FAULT_UNAVAILABLE,
                                   CANCELLED_BY_OPERATOR " the session"));
    return !may_commit;
}

const WireHooks wire_activity_hooks = { list_borrowers, cancel_borrower };
