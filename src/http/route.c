#include "src/http/route.h"

const Operation health_probe = { "health", .traits = OPERATION_IS_PUBLIC };
const Operation readiness_probe = { "ready", .traits = OPERATION_IS_PUBLIC };
const Operation metrics_page = { "metrics", ALLOW_METRICS };

/* The first that matches is taken. */
static const Route routes[] = {
    { "POST", "/v1/records", &operations[OPERATION_RECORDS] },
    { "POST", "/v1/sql", &operations[OPERATION_SQL] },
    { "POST", "/v1/create_table", &operations[OPERATION_CREATE_TABLE] },
    { "POST", "/v1/copy_in", &operations[OPERATION_COPY_IN] },
    { "POST", "/v1/sequences", &operations[OPERATION_SEQUENCES] },
    { "POST", "/v1/query", &operations[OPERATION_QUERY] },
    { "GET", "/v1/defaults", &operations[OPERATION_DEFAULTS] },
    { "GET", "/v1/tables", &operations[OPERATION_TABLES] },
    { "GET", "/v1/tables/*", &operations[OPERATION_TABLE] },
    { "GET", "/v1/ledger", &operations[OPERATION_LEDGER] },
    { "POST", "/v1/ledger/entries", &operations[OPERATION_LEDGER_ENTRIES] },
    { "POST", "/v1/transactions", &operations[OPERATION_BEGIN] },
    { "POST", "/v1/transactions/*/commit", &operations[OPERATION_COMMIT] },
    { "POST", "/v1/transactions/*/rollback", &operations[OPERATION_ROLLBACK] },
    { "GET", "/v1/requests/*", &operations[OPERATION_PROGRESS] },
    { "GET", "/v1/databases/*", &operations[OPERATION_DATABASES] },
    { "GET", "/v1/pools", &operations[OPERATION_POOLS] },
    { "POST", "/v1/pools/*/pause", &operations[OPERATION_PAUSE] },
    { "POST", "/v1/pools/*/resume", &operations[OPERATION_RESUME] },
    { "POST", "/v1/pools/*/reconnect", &operations[OPERATION_RECONNECT] },
    { "POST", "/v1/pools/*/refresh", &operations[OPERATION_REFRESH] },
    { "GET", "/v1/pools/*", &operations[OPERATION_POOL] },
    { "POST", "/v1/reload", &operations[OPERATION_RELOAD] },
    { "GET", "/v1/activity", &operations[OPERATION_ACTIVITY] },
    { "POST", "/v1/activity/*/cancel", &operations[OPERATION_CANCEL] },
    { "GET", "/v1/queue", &operations[OPERATION_QUEUE] },
    { "GET", "/v1/queue/list", &operations[OPERATION_QUEUE_LIST] },
    { "POST", "/v1/queue/retry", &operations[OPERATION_QUEUE_RETRY_ALL] },
    { "POST", "/v1/queue/drop", &operations[OPERATION_QUEUE_DROP_ALL] },
    { "GET", "/v1/queue/*/body", &operations[OPERATION_QUEUE_BODY] },
    { "POST", "/v1/queue/*/retry", &operations[OPERATION_QUEUE_RETRY] },
    { "POST", "/v1/queue/*/drop", &operations[OPERATION_QUEUE_DROP] },
    { "GET", "/v1/queue/*", &operations[OPERATION_QUEUE_SHOW] },
    { "GET", "/metrics", &metrics_page },
    { "GET", "/healthz", &health_probe },
    { "GET", "/readyz", &readiness_probe },
};

static bool matches(const char *pattern, const char *path, Span *subject)
{
    const char *star = strchr(pattern, '*');
    if (!star)
        return strcmp(pattern, path) == 0;
    if (strncmp(pattern, path, (size_t)(star - pattern)) != 0)
        return false;

    const char *start = path + (star - pattern);
    *subject = (Span){ start, star[1] ? strcspn(start, "/") : strlen(start) };
    return subject->size > 0 && strcmp(star + 1, start + subject->size) == 0;
}

const Route *route_find(const char *path, Span *subject)
{
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        *subject = (Span){ 0 };
        if (matches(routes[i].path, path, subject))
            return &routes[i];
    }
    return NULL;
}

const Route *route_of(OperationId operation)
{
    const Route *route = routes;
    while (route->operation != &operations[operation])
        route++;
    return route;
}

bool route_takes_method(const Route *route, const char *method)
{
    return strcmp(route->method, strcmp(method, "HEAD") == 0 ? "GET" : method) == 0;
}
