/* Lists what is under way. Neither SQL, nor values, nor a transaction's secret id may show here. */
#include "src/service/activity.h"
#include "src/core/json.h"
#include "src/service/client_transaction.h"
#include "src/service/operation/handlers.h"

static void add_id(GString *json, const char *key, uint64_t number)
{
    json_add_text(json, key, request_id_of(number).text);
}

static void add_request_members(GString *json, Request *request)
{
    const Admission *admission = request_admission(request);
    const ClientTransaction *transaction =
        admission->options.transaction ? client_transaction_find(admission, NULL) : NULL;

    json_add_text(json, "kind", admission->spec.operation->name);
    json_add_text(json, "request_id", admission->spec.id);
    if (admission_has_trait(admission, OPERATION_WRITES) &&
        !admission_has_trait(admission, OPERATION_IS_INTERNAL))
        json_add_text(json, "table", request_write(request)->options.table);
    if (transaction)
        add_id(json, "part_of", client_transaction_number(transaction));
    else if (admission->spec.parent)
        add_id(json, "part_of", admission->spec.parent->number);
}

static void add_activity(GString *json, const Activity *activity, gint64 now)
{
    json_open(json, NULL, '{');
    add_id(json, "id", activity->number);
    if (activity->kind == ACTIVITY_REQUEST)
        add_request_members(json, activity->owner);
    else
        json_add_text(json, "kind",
                      activity->kind == ACTIVITY_POSTGRES ? "postgres" : "transaction");
    if (activity->client && *activity->client)
        json_add_text(json, "client", activity->client);
    json_add_text(json, "database", activity->database);
    json_add_text(json, "state", activity->state);
    json_add_integer(json, "age_ms", (now - activity->since) / G_TIME_SPAN_MILLISECOND);
    g_string_append_c(json, '}');
}

void run_activity(Request *request)
{
    const Admission *admission = request_admission(request);
    g_autoptr(GArray) activities = activity_list(admission->service, admission->client);
    GString *json = request_members(request);
    gint64 now = g_get_monotonic_time();

    json_open(json, "requests", '[');
    for (guint i = 0; i < activities->len; i++)
        add_activity(json, &g_array_index(activities, Activity, i), now);
    g_string_append_c(json, ']');
    request_finish(request, NULL);
}
