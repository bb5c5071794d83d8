/* Lists the databases that a name or pattern stands for: all of them, or else none. */
#include "src/core/json.h"
#include "src/service/operation/handlers.h"

/* Whether one of the configuration's patterns leaves another none of the names in `asked`. */
static bool is_overruled(const char *const *patterns, const char *const *other, const char *asked)
{
    for (const char *const *pattern = patterns; *pattern; pattern++) {
        bool goes_first = strlen(*pattern) > strlen(*other) ||
                          (strlen(*pattern) == strlen(*other) && pattern < other);
        if (goes_first && database_name_matches(*pattern, asked, NULL))
            return true;
    }
    return false;
}

static bool refuse_unlisted(const char *asked, Fault **fault)
{
    fault_set(fault, FAULT_BAD_REQUEST,
              "the names that match \"%s\" cannot be known, since a pattern without a directory "
              "serves any name",
              asked);
    return fault_hint(fault, "list the names, as in a,b,c, or give that pattern a directory");
}

/* A list from before the request could lack a tenant, so the last good one will not do. */
static bool check_names_are_known(const Service *service, const char *asked, gint64 since,
                                  Fault **fault)
{
    const DirectoryWatcher *watcher = tenant_manager_watcher(service->tenant_manager);
    const char *const *patterns = config_patterns(service->config);

    for (const char *const *pattern = patterns; *pattern; pattern++) {
        DatabaseName name = database_name_of(*pattern);
        if (!database_patterns_overlap(*pattern, asked) || is_overruled(patterns, pattern, asked))
            continue;
        if (!config_directory_of(service->config, &name))
            return refuse_unlisted(asked, fault);
        if (!directory_watcher_check_fresh(watcher, &name, since, fault))
            return false;
    }
    return true;
}

static void warn_of_bad_rows(const Service *service, const char *asked, WriteResult *result)
{
    g_autoptr(GArray) all =
        directory_watcher_status(tenant_manager_watcher(service->tenant_manager));

    for (guint i = 0; i < all->len; i++) {
        const DirectoryStatus *status = &g_array_index(all, DirectoryStatus, i);
        if (status->bad_rows > 0 && database_patterns_overlap(status->settings->pattern, asked))
            write_result_warn(result, "the directory has bad rows, which penstock status shows; "
                                      "one without a valid name is left out");
    }
}

static void add_allowed(GPtrArray *names, GHashTable *seen, const ClientConfig *client,
                        GStrv candidates)
{
    for (char **name = candidates; *name; name++) {
        if (access_allows_database(client, *name) && g_hash_table_add(seen, *name))
            g_ptr_array_add(names, *name);
    }
}

static bool list_matches(Request *request, const char *pattern, Fault **fault)
{
    const Admission *admission = request_admission(request);
    const Service *service = admission->service;
    WriteRequest *write = request_write(request);

    if (!check_names_are_known(service, pattern, request_times(request)->arrived, fault))
        return false;
    g_auto(GStrv) matches = config_matching_names(service->config, pattern, fault);
    if (!matches)
        return false;
    g_auto(GStrv) aliased = config_alias_targets(service->config, pattern);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    add_allowed(names, seen, admission->client, matches);
    add_allowed(names, seen, admission->client, aliased);
    if (names->len == 0)
        return fault_set(fault, FAULT_UNKNOWN_DATABASE, "no database matches \"%s\"", pattern);

    /* Whether or not there are others, since the client must not learn that. */
    if (!access_allows_database(admission->client, pattern))
        write_result_warn(&write->result,
                          "\"%s\" stands only for the databases that client \"%s\" may use",
                          pattern, admission->client_name);
    warn_of_bad_rows(service, pattern, &write->result);
    json_add_texts(request_members(request), "databases", names);
    return true;
}

/* One whose row is bad is listed, and its own request then says what is wrong. */
static bool list_one(Request *request, const DatabaseName *name, Fault **fault)
{
    g_autoptr(Fault) problem = NULL;
    if (!config_check_name(request_admission(request)->service->config, name, &problem) &&
        problem->code == FAULT_UNKNOWN_DATABASE)
        return fault_pass(fault, g_steal_pointer(&problem));

    GString *json = request_members(request);
    json_open(json, "databases", '[');
    json_append_element(json, name->text);
    g_string_append_c(json, ']');
    return true;
}

static bool read_subject(const Admission *admission, DatabaseName *name, Fault **fault)
{
    const char *subject = admission->spec.subject;

    if (database_name_is_pattern(subject))
        return database_name_parse_pattern(subject, name, fault);
    return config_resolve(admission->config, subject, name, fault) &&
           access_require_database(admission->client, name->text, fault);
}

static void answer(void *request)
{
    DatabaseName name;
    Fault *fault = NULL;

    read_subject(request_admission(request), &name, NULL);
    if (database_name_is_pattern(name.text))
        list_matches(request, name.text, &fault);
    else
        list_one(request, &name, &fault);
    request_finish(request, fault);
}

static bool stop_waiting(Request *request)
{
    name_wait_cancel(request_runner(request));
    return true;
}

void run_databases(Request *request)
{
    const Admission *admission = request_admission(request);
    DatabaseName name;
    Fault *fault = NULL;

    if (!read_subject(admission, &name, &fault)) {
        request_finish(request, fault);
        return;
    }
    DirectoryWatcher *watcher = tenant_manager_watcher(admission->service->tenant_manager);
    NameWait *wait =
        directory_watcher_await(watcher, (const char *[]){ name.text, NULL }, answer, request);
    if (wait)
        request_wait(request, stop_waiting, wait);
    else
        answer(request);
}
