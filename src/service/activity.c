#include "src/service/activity.h"

#include "src/service/client_transaction.h"
#include "src/service/request_private.h"

const char *activity_database_of(const Admission *admission)
{
    if (admission->tenant)
        return tenant_name(admission->tenant);
    return admission_is_pending(admission) ? admission->awaited_name.text : NULL;
}

static void list_requests(const Service *service, GArray *activities)
{
    for (const GList *link = service->admitted.head; link; link = link->next) {
        Request *request = link->data;
        const Admission *admission = request_admission(request);
        Activity activity = {
            .kind = ACTIVITY_REQUEST,
            .owner = request,
            .number = admission->number,
            .client = admission->client_name,
            .database = activity_database_of(admission),
            .state = request_state_name(request),
            .since = request_times(request)->arrived,
        };
        if (activity.state)
            g_array_append_val(activities, activity);
    }
}

/* A routed request has no one database, so it is for its sender and for those who see all. */
static bool is_visible(const Activity *activity, const ClientConfig *viewer)
{
    if (activity->database)
        return access_allows_database(viewer, activity->database);
    return access_allows_database(viewer, "*") || g_strcmp0(viewer->name, activity->client) == 0;
}

static int compare_ages(const void *one, const void *other)
{
    gint64 difference = ((const Activity *)one)->since - ((const Activity *)other)->since;
    return (difference > 0) - (difference < 0);
}

GArray *activity_list(const Service *service, const ClientConfig *viewer)
{
    GArray *activities = g_array_new(false, false, sizeof(Activity));

    list_requests(service, activities);
    client_transactions_list(service->transactions, activities);
    if (service->wire_hooks)
        service->wire_hooks->list(service->wire_server, activities);
    for (guint i = activities->len; i-- > 0;) {
        if (!is_visible(&g_array_index(activities, Activity, i), viewer))
            g_array_remove_index_fast(activities, i);
    }
    g_array_sort(activities, compare_ages);
    return activities;
}
