#include "src/http/route.h"

#include "src/service/operation/operations.h"

#define TAKES(...) .options = ((const char *const[]){ __VA_ARGS__, NULL })
#define CONNECTION_OPTIONS "database.name", "max_wait"
#define WRITE_OPTIONS CONNECTION_OPTIONS, "transaction", "ignore_defaults"
#define TIMEOUT_OPTIONS "statement_timeout", "lock_timeout"

enum {
    WRITING = ROUTE_DATABASE | ROUTE_BODY | ROUTE_WRITES,
    USING_DATABASES = ALLOW_WRITE | ALLOW_SQL | ALLOW_QUERY,
    WATCHING = ALLOW_ADMIN | ALLOW_METRICS,
};

static const Route routes[] = {
    { "records", "POST", "/v1/records", ALLOW_WRITE, WRITING, run_write, prepare_records,
      TAKES(WRITE_OPTIONS) },
    { "sql", "POST", "/v1/sql", ALLOW_SQL, WRITING, run_write, prepare_sql, TAKES(WRITE_OPTIONS) },
    { "create_table", "POST", "/v1/create_table", ALLOW_WRITE, WRITING, run_create_table,
      prepare_create_table, TAKES(WRITE_OPTIONS) },
    { "sequences", "POST", "/v1/sequences", ALLOW_WRITE, ROUTE_DATABASE, run_sequences,
      prepare_sequences, TAKES(CONNECTION_OPTIONS, "transaction", "table", "schema", "catalog") },
    { "query", "POST", "/v1/query", ALLOW_QUERY, ROUTE_DATABASE | ROUTE_BODY, run_query,
      prepare_query,
      TAKES(CONNECTION_OPTIONS, TIMEOUT_OPTIONS, "transaction", "format", "describe", "strict",
            "cast", "null", "binary_format", "time_zone", "epoch_unit", "date_format", "decimal") },
    { "defaults", "GET", "/v1/defaults", ALLOW_WRITE | ALLOW_SQL, ROUTE_DATABASE, run_defaults,
      TAKES("database.name") },
    { "tables", "GET", "/v1/tables", ALLOW_QUERY, ROUTE_DATABASE, run_tables,
      TAKES(CONNECTION_OPTIONS, "transaction", "schema", "catalog") },
    { "table", "GET", "/v1/tables/*", ALLOW_QUERY, ROUTE_DATABASE, run_tables,
      TAKES(CONNECTION_OPTIONS, "transaction", "schema", "catalog") },
    { "ledger", "GET", "/v1/ledger", ALLOW_QUERY, ROUTE_DATABASE, run_ledger,
      TAKES(CONNECTION_OPTIONS, "transaction", "schema") },
    { "ledger_entries", "POST", "/v1/ledger/entries", ALLOW_WRITE, ROUTE_DATABASE | ROUTE_BODY,
      run_ledger_import, prepare_ledger_import,
      TAKES(CONNECTION_OPTIONS, "schema", "source", "source_only", "replace") },

    { "begin", "POST", "/v1/transactions", USING_DATABASES, ROUTE_DATABASE, run_begin,
      prepare_begin, TAKES(CONNECTION_OPTIONS, TIMEOUT_OPTIONS, "read_only") },
    { "commit", "POST", "/v1/transactions/*/commit", USING_DATABASES, ROUTE_ENDS_TRANSACTION,
      run_commit, TAKES("database.name") },
    { "rollback", "POST", "/v1/transactions/*/rollback", USING_DATABASES, ROUTE_ENDS_TRANSACTION,
      run_rollback, TAKES("database.name") },
    { "progress", "GET", "/v1/requests/*", 0, 0, run_progress },

    { "pools", "GET", "/v1/pools", WATCHING, 0, run_pools },
    { "pause", "POST", "/v1/pools/*/pause", ALLOW_ADMIN, 0, run_pause, prepare_pool,
      TAKES("timeout") },
    { "resume", "POST", "/v1/pools/*/resume", ALLOW_ADMIN, 0, run_resume, prepare_pool },
    { "reconnect", "POST", "/v1/pools/*/reconnect", ALLOW_ADMIN, 0, run_reconnect, prepare_pool },
    { "pool", "GET", "/v1/pools/*", WATCHING, 0, run_pool, prepare_pool },
    { "reload", "POST", "/v1/reload", ALLOW_ADMIN, 0, run_reload },
    { "metrics", "GET", "/metrics", ALLOW_METRICS, 0, run_metrics },
    { "health", "GET", "/healthz", 0, ROUTE_OPEN, run_health },
    { "ready", "GET", "/readyz", 0, ROUTE_OPEN, run_ready },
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

bool route_lists_option(const Route *route, const char *option)
{
    return route->options && g_strv_contains(route->options, option);
}

bool route_takes_method(const Route *route, const char *method)
{
    return strcmp(route->method, strcmp(method, "HEAD") == 0 ? "GET" : method) == 0;
}
