/* penstock check: tries a configuration file and its databases, without a daemon. */
#include <stdio.h>
#include <unistd.h>

#include "pool/driver/connection.h"
#include "pool/driver/scope.h"
#include "src/cli/command.h"
#include "src/config/config.h"
#include "src/core/json.h"
#include "src/service/service.h"
#include "src/tenant/directory_query.h"

static const Option check_flags[] = {
    { "config", OPTION_TEXT, .help = "the configuration file", .placeholder = "FILE",
      .short_flag = 'c' },
    { "offline", OPTION_BOOLEAN, .help = "check the file and the names, but connect to nothing" },
    { "json", OPTION_BOOLEAN, .help = "print one JSON object on each line" },
    { NULL },
};

typedef struct {
    const char *subject; /* the file, or a database's name */
    const char *step;    /* the last that was begun */
    char *detail;
    Fault *fault;
} CheckResult;

/* Creating the file is left to the daemon, since this command may run as another user. */
static bool file_will_be_created(const Login *login, const Fault *fault)
{
    g_autoptr(Url) url = url_parse(login->url, NULL);
    if (fault->code != FAULT_UNKNOWN_DATABASE || login->must_exist || !url_is_file(url) ||
        g_hash_table_size(url->parameters) > 0)
        return false;
    g_autofree char *directory = g_path_get_dirname(url->database);
    return access(directory, W_OK) == 0;
}

/* The steps that a pool takes, taken one at a time so that the one that fails can be named. */
static void try_connecting(const PoolConfig *pool, CheckResult *result)
{
    Login bare = pool->login;
    bare.init_sql = NULL;
    bare.must_exist = true;
    result->step = "connect";
    g_autoptr(Connection) connection = connection_open(&bare, &result->fault);
    if (!connection && file_will_be_created(&pool->login, result->fault)) {
        g_autofree char *url = result->detail;
        result->detail = g_strconcat(url, ", which will be created", NULL);
        fault_clear(&result->fault);
    }
    if (!connection)
        return;

    if (pool->login.init_sql) {
        result->step = "init_sql";
        connection_close(connection);
        if (!(connection = connection_open(&pool->login, &result->fault)))
            return;
    }
    result->step = "validation";
    if (!connection_validate(connection, pool->pool.validation_query, pool->pool.validation_timeout,
                             &result->fault) ||
        scope_is_empty(&pool->scope))
        return;

    result->step = "tenant";
    connection_set_scope(connection, &pool->scope);
    connection_verify_scope(connection, &result->fault);
}

static CheckResult try_name(const Config *config, const char *name, bool offline)
{
    CheckResult result = { name, "lookup" };
    DatabaseName resolved;
    if (!config_resolve(config, name, &resolved, &result.fault))
        return result;
    if (offline && config_directory_of(config, &resolved)) {
        result.detail = g_strdup("if its directory lists it");
        return result;
    }
    const PoolConfig *pool = config_pool(config, &resolved, &result.fault);
    if (!pool)
        return result;

    result.detail = g_strdup(pool->display_url);
    if (!offline)
        try_connecting(pool, &result);
    pool_config_unref(pool);
    return result;
}

static Directory *read_directory(const Config *config, const DirectorySettings *settings,
                                 Fault **fault)
{
    DatabaseName name;
    const PoolConfig *control = config_resolve(config, settings->pool, &name, fault)
                                    ? config_pool(config, &name, fault)
                                    : NULL;
    if (!control)
        return NULL;

    Login login = control->login;
    login.must_exist = true;
    Connection *connection = connection_open(&login, fault);
    Directory *list = NULL;
    if (connection) {
        connection_set_scope(connection, &control->scope);
        list = directory_query_run(settings, control, connection, fault);
        connection_close(connection);
    }
    pool_config_unref(control);
    return list;
}

/* The daemon puts a row into the settings only when its tenant is used. This tries them all. */
static bool check_rows(const Config *config, const Directory *list, Fault **fault)
{
    const GPtrArray *rows = directory_rows(list);
    guint bad = directory_bad_row_count(list);
    g_autoptr(Fault) first =
        bad ? fault_new(FAULT_BAD_CONFIG, "%s", directory_first_problem(list)) : NULL;

    for (guint i = 0; i < rows->len; i++) {
        const DirectoryRow *row = rows->pdata[i];
        DatabaseName name;
        if (row->problem || !database_name_parse(row->name, &name, NULL))
            continue;
        const PoolConfig *pool = config_pool(config, &name, first ? NULL : &first);
        bad += !pool;
        pool_config_unref(pool);
    }
    if (bad == 0)
        return true;
    fault_prefix(&first, "%u bad row%s: ", bad, plural(bad));
    return fault_pass(fault, g_steal_pointer(&first));
}

/* Leaves the list in `source`, for the names that are tried next. */
static CheckResult try_directory(const Config *config, DirectorySource *source, bool checks_rows)
{
    const DirectorySettings *settings = directory_source_settings(source);
    CheckResult result = { settings->pattern, "directory" };
    g_autoptr(Directory) list = read_directory(config, settings, &result.fault);
    if (!list)
        return result;

    guint tenants = directory_rows(list)->len;
    directory_source_set_list(source, list);
    result.detail = g_strdup_printf("its directory lists %u tenant%s", tenants, plural(tenants));
    if (checks_rows)
        check_rows(config, list, &result.fault);
    return result;
}

static bool is_directory_of_any(const Config *config, const DirectorySource *source,
                                const char *const *names)
{
    for (DatabaseName name; *names; names++) {
        if (config_resolve(config, *names, &name, NULL) &&
            config_directory_of(config, &name) == source)
            return true;
    }
    return false;
}

static void print_json(const CheckResult *result)
{
    g_autoptr(GString) json = g_string_new("{");
    json_add_text(json, "name", result->subject);
    json_add_boolean(json, "ok", !result->fault);
    json_add_text(json, "step", result->step);
    json_add_text(json, "detail", result->detail);
    json_add_fault(json, "error", result->fault);
    printf("%s}\n", json->str);
}

/* Takes the finding, and says whether all was well. */
static bool print_result(CheckResult result, bool as_json)
{
    g_autofree char *detail = result.detail;
    g_autoptr(Fault) fault = result.fault;
    if (as_json) {
        print_json(&result);
    } else if (!fault) {
        printf("%s: ok (%s)\n", result.subject, detail);
    } else {
        if (!g_str_has_prefix(fault->message, result.subject))
            fault_prefix(&fault, "%s: %s failed: ", result.subject, result.step);
        command_fail(STATUS_FAILURE, fault);
    }
    fflush(stdout);
    return !fault;
}

static char *describe(const Config *config)
{
    guint pools = g_strv_length((char **)config_pool_names(config));
    guint patterns = g_strv_length((char **)config_patterns(config));
    guint clients = config_clients(config)->len;
    guint scripts = config_script_count(config);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%u pool%s, %u pattern%s, %u client%s", pools, plural(pools), patterns,
                    plural(patterns), clients, plural(clients));
    if (scripts > 0)
        g_string_append_printf(text, ", %u script%s", scripts, plural(scripts));
    return g_string_free(text, false);
}

/* As the daemon does it, with the certificate and its key. */
static Config *load(const char *path, Fault **fault)
{
    ServiceSettings settings;
    if (!service_settings_load(&settings, path, NULL, fault))
        return NULL;

    Config *config = config_ref(settings.config);
    service_settings_clear(&settings);
    return config;
}

static ExitStatus check(const Arguments *arguments)
{
    bool as_json = arguments_boolean(arguments, "json");
    CheckResult file = { arguments_value(arguments, "config"), "configuration" };
    if (!file.subject)
        return command_usage_error("-c FILE is missing");
    g_autoptr(Config) config = load(file.subject, &file.fault);
    file.detail = config ? describe(config) : NULL;
    if (!print_result(file, as_json))
        return STATUS_FAILURE;

    const char *const *names = (const char *const *)arguments->operands->pdata;
    bool offline = arguments_boolean(arguments, "offline");
    bool is_well = true;
    for (guint i = 0; i < config_directories(config)->len && !offline; i++) {
        DirectorySource *source = config_directories(config)->pdata[i];
        if (!*names || is_directory_of_any(config, source, names))
            is_well &= print_result(try_directory(config, source, !*names), as_json);
    }
    for (names = *names ? names : config_pool_names(config); *names; names++)
        is_well &= print_result(try_name(config, *names, offline), as_json);
    return is_well ? STATUS_SUCCESS : STATUS_FAILURE;
}

const Command check_command = {
    .name = "check",
    .summary = "check a configuration file, and try its databases",
    .description = "Checks the file, then tries each NAME, by default every named pool, and says "
                   "which step failed: lookup, connect, init_sql or validation. Give a name to "
                   "try a pattern or an alias. Without names, it also reads each directory and "
                   "checks its rows. It needs no daemon.",
    .examples = "penstock check -c penstock.ini\n"
                "penstock check -c penstock.ini acme tenant_42",
    .usage = { "[NAME]...", FLAG_GROUPS({ "Flags", check_flags }) },
    .changes_nothing = true,
    .run = check,
};
