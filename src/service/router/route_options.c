#include "src/service/router/route_options.h"

#include "src/write/plan/option_check.h"

static bool refuse(const char *what, const char *hint, Fault **fault)
{
    fault_set(fault, FAULT_BAD_REQUEST, "database_field cannot go with %s", what);
    return fault_hint(fault, "%s", hint);
}

/* A pool's defaults are not for a client that may use none of its names. */
static bool may_use_some(const ClientConfig *client, const char *pattern)
{
    if (access_allows_database(client, pattern))
        return true;
    for (char **name = client->databases; name && *name; name++) {
        if (database_name_matches(pattern, *name, NULL))
            return true;
    }
    return false;
}

bool route_options_admit(Admission *admission, Fault **fault)
{
    const char *given = admission->options.database ? admission->options.database : "*";
    DatabaseName name;

    if (admission->service->is_local)
        return refuse("a URL for DB", "the daemon knows the databases: give a pattern, as 't_*'",
                      fault);
    if (admission->options.transaction)
        return refuse("a transaction", "each database has a transaction of its own", fault);
    if (database_name_is_pattern(given) ? !database_name_parse_pattern(given, &name, fault)
                                        : !config_resolve(admission->config, given, &name, fault))
        return false;
    admission->pool = config_defaults(admission->config,
                                      may_use_some(admission->client, name.text) ? &name : NULL);
    return true;
}

/* The router claims each database's watermark itself, and so learns where it stands. */
static bool check_watermark(WriteOptions *options, Fault **fault)
{
    if (!options->watermark)
        return true;
    if (options->watermark_owner || options->watermark_from != NO_LIMIT ||
        options->watermark_to < 1)
        return refuse("a watermark's owner, its claim or watermark_from",
                      "give only watermark and watermark_to, which numbers the bodies from 1",
                      fault);
    options->watermark_owner = "";
    options->watermark_from = 0;
    return true;
}

bool route_options_check(const Admission *admission, const WriteRequest *request, Fault **fault)
{
    WriteRequest as_child = *request;
    WriteOptions *options = &as_child.options;

    if (request->body_is_statement)
        return refuse("a body that is not records", "give database.name alone", fault);
    if (options->skip > 0)
        return refuse("skip", "an Idempotency-Key resumes each database where it stopped", fault);
    /* Only a database's dialect can tell which fields a template has. */
    if (options->sql && options->input.data_path && strstr(options->sql, "../"))
        return refuse("a template that looks outside data_path",
                      "have a script put those values into the record", fault);
    /* Each of the pools, or of a directory's rows, may have a table of its own. */
    if (!options->table && (!admission->pool->server || admission->pool->directory))
        options->table = "";
    return check_watermark(options, fault) && option_check_request(&as_child, fault);
}

static bool shapes_reading(const Option *option, const WriteOptions *options)
{
    static const char *const always[] = { "script", "skip", "once", NULL };
    /* These decide what is kept of the objects around the records. */
    static const char *const with_data_path[] = { "map",         "drop",          "keys",
                                                  "sql",         "sql_field",     "type_field",
                                                  "table_field", "version_field", NULL };
    size_t start = offsetof(WriteOptions, input);

    return (option->offset >= start && option->offset < start + sizeof options->input) ||
           g_strv_contains(always, option->name) ||
           (options->input.data_path && g_strv_contains(with_data_path, option->name));
}

bool route_options_check_pool(const Admission *admission, const WriteRequest *request,
                              const PoolConfig *pool, Fault **fault)
{
    WriteOptions used = request_options_defaults(&admission->options, &admission->pool->write);
    WriteOptions wanted = request_options_defaults(&admission->options, &pool->write);

    for (const Option *option = write_options; option->name; option++) {
        if (request->given.has[option - write_options] ||
            options_equal((const Option[]){ *option, { NULL } }, &used, &wanted) ||
            !shapes_reading(option, &request->options))
            continue;
        fault_set(fault, FAULT_BAD_REQUEST,
                  "database \"%s\" has its own default for %s, but the body is read only once",
                  pool->name, option->name);
        return fault_hint(fault, "give %s in the request, or its pool's pattern as database.name",
                          option->name);
    }
    return true;
}
