#include <stdio.h>
#include <unistd.h>

#include "pool/driver/connection.h"
#include "src/cli/command.h"
#include "src/config/config.h"
#include "src/core/json.h"
#include "src/write/result.h"

static const Option check_flags[] = {
    { "config", OPTION_TEXT, .help = "the configuration file", .placeholder = "FILE",
      .short_flag = 'c' },
    { "offline", OPTION_BOOLEAN, .help = "check the file and the names, but connect to nothing" },
    { "json", OPTION_BOOLEAN, .help = "print an object a line" },
    { NULL },
};

typedef struct {
    const char *subject; /* the file, or a database's name */
    const char *step;    /* the last that was begun */
    char *detail;
    Fault *fault;
} Finding;

/* The daemon would make it. Made here, it might belong to the wrong user. */
static bool is_file_to_come(const Login *login, const Fault *fault)
{
    g_autoptr(Url) url = url_parse(login->url, NULL);
    if (fault->code != FAULT_UNKNOWN_DATABASE || login->must_exist || !url_is_file(url) ||
        g_hash_table_size(url->parameters) > 0)
        return false;
    g_autofree char *directory = g_path_get_dirname(url->database);
    return access(directory, W_OK) == 0;
}

/* The steps that a pool takes, taken one at a time so that the one that fails can be named. */
static void try_connecting(const PoolConfig *pool, Finding *finding)
{
    Login bare = pool->login;
    bare.init_sql = NULL;
    bare.must_exist = true;
    finding->step = "connect";
    g_autoptr(Connection) connection = connection_open(&bare, &finding->fault);
    if (!connection && is_file_to_come(&pool->login, finding->fault)) {
        g_autofree char *url = finding->detail;
        finding->detail = g_strconcat(url, ", which will be created", NULL);
        fault_clear(&finding->fault);
    }
    if (!connection)
        return;

    if (pool->login.init_sql) {
        finding->step = "init_sql";
        connection_close(connection);
        if (!(connection = connection_open(&pool->login, &finding->fault)))
            return;
    }
    finding->step = "validation";
    connection_validate(connection, pool->pool.validation_query, pool->pool.validation_timeout,
                        &finding->fault);
}

static Finding try_name(const Config *config, const char *name, bool offline)
{
    Finding finding = { name, "lookup" };
    DatabaseName resolved;
    if (!config_resolve(config, name, &resolved, &finding.fault))
        return finding;
    const PoolConfig *pool = config_pool(config, &resolved, &finding.fault);
    if (!pool)
        return finding;

    finding.detail = g_strdup(pool->display_url);
    if (!offline)
        try_connecting(pool, &finding);
    pool_config_unref(pool);
    return finding;
}

static void print_json(const Finding *finding)
{
    g_autoptr(GString) json = g_string_new("{");
    json_add_text(json, "name", finding->subject);
    json_add_boolean(json, "ok", !finding->fault);
    json_add_text(json, "step", finding->step);
    json_add_text(json, "detail", finding->detail);
    json_add_fault(json, "error", finding->fault);
    printf("%s}\n", json->str);
}

/* Takes the finding, and says whether all was well. */
static bool tell(Finding finding, bool as_json)
{
    g_autofree char *detail = finding.detail;
    g_autoptr(Fault) fault = finding.fault;
    if (as_json) {
        print_json(&finding);
    } else if (!fault) {
        printf("%s: ok (%s)\n", finding.subject, detail);
    } else {
        if (!g_str_has_prefix(fault->message, finding.subject))
            fault_prefix(&fault, "%s: %s failed: ", finding.subject, finding.step);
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
    return g_strdup_printf("%u pool%s, %u pattern%s, %u client%s", pools, plural(pools), patterns,
                           plural(patterns), clients, plural(clients));
}

static ExitStatus check(const Arguments *arguments)
{
    bool as_json = arguments_truth(arguments, "json");
    Finding file = { arguments_value(arguments, "config"), "configuration" };
    if (!file.subject)
        return command_misused("-c FILE is missing");
    g_autoptr(Config) config = config_load(file.subject, NULL, &file.fault);
    file.detail = config ? describe(config) : NULL;
    if (!tell(file, as_json))
        return STATUS_FAILURE;

    const char *const *names = (const char *const *)arguments->operands->pdata;
    bool is_well = true;
    for (names = *names ? names : config_pool_names(config); *names; names++)
        is_well &= tell(try_name(config, *names, arguments_truth(arguments, "offline")), as_json);
    return is_well ? STATUS_SUCCESS : STATUS_FAILURE;
}

const Command check_command = {
    .name = "check",
    .summary = "check a configuration file, and try its databases",
    .description = "Checks the file, then tries each NAME, by default every named pool, and says "
                   "which step failed: lookup, connect, init_sql or validation. Give a name to "
                   "try a pattern or an alias. It needs no daemon.",
    .examples = "penstock check -c penstock.ini\n"
                "penstock check -c penstock.ini acme tenant_42",
    .usage = { "[NAME]...", FLAG_GROUPS({ "Flags", check_flags }) },
    .changes_nothing = true,
    .run = check,
};
