#include "src/service/directory_status.h"

#include "src/core/json.h"
#include "src/service/access.h"

typedef enum {
    FIGURE_TENANTS,
    FIGURE_BAD_ROWS,
    FIGURE_AGE,
    FIGURE_FAILING,
    FIGURE_REFRESHES,
    FIGURE_FAILED_REFRESHES,
    FIGURE_COUNT,
} DirectoryFigure;

static const struct {
    const char *name;
    const char *help;
} families[FIGURE_COUNT] = {
    [FIGURE_TENANTS] = { "directory_tenants", "Names that a directory lists." },
    [FIGURE_BAD_ROWS] = { "directory_bad_rows", "Its rows that have a bad name or conflict." },
    [FIGURE_AGE] = { "directory_age_seconds", "The age of its list; absent until there is one." },
    [FIGURE_FAILING] = { "directory_failing", "1 if its last refresh failed." },
    [FIGURE_REFRESHES] = { "directory_refreshes_total", "Runs of its query." },
    [FIGURE_FAILED_REFRESHES] = { "directory_failed_refreshes_total", "Those that failed." },
};

static GArray *visible_directories(const Service *service, const ClientConfig *client)
{
    GArray *all = directory_watcher_status(tenant_manager_watcher(service->tenant_manager));

    for (guint i = all->len; i-- > 0;) {
        const DirectoryStatus *status = &g_array_index(all, DirectoryStatus, i);
        if (!access_allows_database(client, status->settings->pattern))
            g_array_remove_index(all, i);
    }
    return all;
}

static void add_directory(GString *json, const DirectoryStatus *status)
{
    json_open(json, NULL, '{');
    json_add_text(json, "pattern", status->settings->pattern);
    json_add_text(json, "pool", status->settings->pool);
    if (status->has_list) {
        json_add_integer(json, "tenants", status->tenants);
        json_add_integer(json, "bad_rows", status->bad_rows);
        json_add_integer(json, "age_ms", status->age / G_TIME_SPAN_MILLISECOND);
        json_add_text(json, "first_bad_row", status->first_problem);
    }
    json_add_integer(json, "refreshes", status->refreshes);
    json_add_integer(json, "failed_refreshes", status->failed_refreshes);
    if (status->failure)
        json_add_text(json, "last_error", status->failure->message);
    g_string_append_c(json, '}');
}

void directory_status_add_json(GString *json, const Service *service, const ClientConfig *client)
{
    g_autoptr(GArray) all = visible_directories(service, client);

    if (all->len == 0)
        return;
    json_open(json, "directories", '[');
    for (guint i = 0; i < all->len; i++)
        add_directory(json, &g_array_index(all, DirectoryStatus, i));
    g_string_append_c(json, ']');
}

static void add_figure(PrometheusPage *page, const DirectoryStatus *status, DirectoryFigure figure)
{
    const double values[FIGURE_COUNT] = {
        [FIGURE_TENANTS] = status->tenants,
        [FIGURE_BAD_ROWS] = status->bad_rows,
        [FIGURE_AGE] = (double)status->age / G_TIME_SPAN_SECOND,
        [FIGURE_FAILING] = status->failure != NULL,
        [FIGURE_REFRESHES] = (double)status->refreshes,
        [FIGURE_FAILED_REFRESHES] = (double)status->failed_refreshes,
    };
    g_autofree char *labels = g_strdup_printf("pool=\"%s\"", status->settings->pattern);

    if (status->has_list || figure != FIGURE_AGE)
        prometheus_add_sample(page, labels, values[figure]);
}

void directory_status_render(PrometheusPage *page, const Service *service,
                             const ClientConfig *client)
{
    g_autoptr(GArray) all = visible_directories(service, client);

    for (DirectoryFigure figure = 0; figure < FIGURE_COUNT && all->len > 0; figure++) {
        prometheus_start_family(page, families[figure].name, families[figure].help);
        for (guint i = 0; i < all->len; i++)
            add_figure(page, &g_array_index(all, DirectoryStatus, i), figure);
    }
}
