#include "src/http/parameters.h"

#include "src/service/access.h"

#define AT(field) offsetof(RequestOptions, field)

static const Option request_options[] = {
    { "database.name", OPTION_TEXT, AT(database) },
    { "transaction", OPTION_TEXT, AT(transaction), .secret = true },
    { "max_wait", OPTION_DURATION, AT(max_wait) },
    { "timeout", OPTION_DURATION, AT(timeout) },
    { "read_only", OPTION_BOOLEAN, AT(read_only) },
    { "format", OPTION_CHOICE, AT(format), CHOICES("json", "ndjson", "csv") },
    { "describe", OPTION_BOOLEAN, AT(describe) },
    { "strict", OPTION_BOOLEAN, AT(strict) },
    { "cast", OPTION_TEXT, AT(cast) },
    { "ignore_defaults", OPTION_CHOICE, AT(ignore_defaults), "none",
      CHOICES("none", "spelling", "all") },
    { "source", OPTION_TEXT, AT(import.source) },
    { "source_only", OPTION_BOOLEAN, AT(import.source_only) },
    { "replace", OPTION_BOOLEAN, AT(import.replace) },
    { NULL },
};

static const GTimeSpan WAIT_NOT_GIVEN = G_MININT64;
static const GTimeSpan PAUSE_TIMEOUT = 30 * G_TIME_SPAN_SECOND;
static const char ARGUMENT_PREFIX[] = "sql.args.";

enum {
    MOST_ARGUMENTS = 4096
};

typedef struct {
    GivenOptions *parameters;
    Request *request;
    Fault **fault;
} OptionParser;

static const char *keep(const OptionParser *reading, Span text)
{
    return g_string_chunk_insert_len(reading->request->text, text.data, (gssize)text.size);
}

static bool refuse_repeat(const char *name, Fault **fault)
{
    return fault_set(fault, FAULT_BAD_REQUEST, "%s is given twice, with different values", name);
}

static bool is_argument(Span name)
{
    return g_ascii_strncasecmp(name.data, ARGUMENT_PREFIX, strlen(ARGUMENT_PREFIX)) == 0;
}

/* The place for what sql.args.N.PART gives, or NULL if the name is not of that form. */
static const char **argument_part(Request *request, const char *name)
{
    const char *digits = name + strlen(ARGUMENT_PREFIX);
    char *part;
    guint64 number = g_ascii_strtoull(digits, &part, 10);
    if (!g_ascii_isdigit(*digits) || number < 1 || number > MOST_ARGUMENTS)
        return NULL;

    if (!request->arguments)
        request->arguments = g_array_new(false, true, sizeof(SqlArgument));
    g_array_set_size(request->arguments, MAX(request->arguments->len, (guint)number));
    SqlArgument *argument = &g_array_index(request->arguments, SqlArgument, number - 1);
    return g_ascii_strcasecmp(part, ".value") == 0    ? &argument->value
           : g_ascii_strcasecmp(part, ".type") == 0   ? &argument->type
           : g_ascii_strcasecmp(part, ".format") == 0 ? &argument->format
                                                      : NULL;
}

static bool add_argument(const OptionParser *reading, Span name, Span value)
{
    const char **part = argument_part(reading->request, name.data);
    if (!part) {
        fault_set(reading->fault, FAULT_BAD_REQUEST, "unknown option %s", excerpt(name).text);
        return fault_hint(reading->fault,
                          "an argument is sql.args.N.value, .type or .format, with N "
                          "from 1 to %d",
                          MOST_ARGUMENTS);
    }
    if (*part && strcmp(*part, value.data) != 0)
        return refuse_repeat(name.data, reading->fault);
    *part = keep(reading, value);
    return true;
}

static bool adopt_arguments(Request *request, Fault **fault)
{
    if (!request->arguments)
        return true;
    WriteRequest *write = &request->write;
    write->arguments = (const SqlArgument *)request->arguments->data;
    write->argument_count = request->arguments->len;

    /* A forgotten argument must not pass for NULL, which is a type without a value. */
    for (guint i = 0; i < write->argument_count; i++) {
        if (!write->arguments[i].value && !write->arguments[i].type) {
            fault_set(fault, FAULT_BAD_REQUEST, "sql.args.%u.value is missing", i + 1);
            return fault_hint(fault, "for NULL, give sql.args.%u.type alone", i + 1);
        }
    }
    return true;
}

static GivenOption find_option(const Route *route, const char *name)
{
    const Option *option = option_find(request_options, name);
    if (option && route_lists_option(route, option->name))
        return (GivenOption){ option, false };
    option = option_find(write_options, name);
    if (option && (route->traits & ROUTE_WRITES || route_lists_option(route, option->name)))
        return (GivenOption){ option, true };
    return (GivenOption){ NULL };
}

static bool refuse_unknown(const Route *route, Span name, Fault **fault)
{
    const Option *const tables[] = { request_options, write_options, NULL };
    if (option_find(request_options, name.data) || option_find(write_options, name.data) ||
        is_argument(name))
        return fault_set(fault, FAULT_BAD_REQUEST, "the option %s does not apply to %s",
                         excerpt(name).text, route->path);

    fault_set(fault, FAULT_BAD_REQUEST, "unknown option %s", excerpt(name).text);
    const char *nearest = g_ascii_strcasecmp(name.data, "db") == 0
                              ? "database.name"
                              : option_suggest(tables, name.data);
    if (nearest && find_option(route, nearest).option)
        fault_hint(fault, "did you mean %s?", nearest);
    return false;
}

static bool on_parameter(void *data, Span name, Span value)
{
    const OptionParser *reading = data;
    GivenOptions *parameters = reading->parameters;
    const Route *route = reading->request->route;

    if (!g_utf8_validate_len(name.data, name.size, NULL) ||
        !g_utf8_validate_len(value.data, value.size, NULL))
        return fault_set(reading->fault, FAULT_BAD_REQUEST,
                         "the option %s holds a NUL, or bytes that are not UTF-8",
                         excerpt(name).text);
    if (route->traits & ROUTE_BODY && is_argument(name))
        return add_argument(reading, name, value);

    GivenOption parameter = find_option(route, name.data);
    if (!parameter.option)
        return refuse_unknown(route, name, reading->fault);
    for (guint i = 0; i < parameters->count; i++) {
        if (parameters->given[i].option == parameter.option)
            return strcmp(parameters->given[i].text, value.data) == 0 ||
                   refuse_repeat(parameter.option->name, reading->fault);
    }
    g_assert(parameters->count < MOST_PARAMETERS);
    parameter.text = keep(reading, value);
    parameters->given[parameters->count++] = parameter;
    return parameter.is_write_option ||
           option_set(parameter.option, &reading->request->options, parameter.text, reading->fault);
}

/* Senders put the same headers on every request, so one that does not apply is passed over. */
static bool on_header(void *data, Span name, Span value)
{
    const OptionParser *reading = data;
    const Route *route = reading->request->route;
    if (!memchr(name.data, '.', name.size))
        return true;

    bool applies = is_argument(name) ? route->traits & ROUTE_BODY
                                     : find_option(route, name.data).option != NULL;
    bool may_be_header = is_argument(name) || g_ascii_strcasecmp(name.data, "database.name") == 0 ||
                         g_ascii_strcasecmp(name.data, "statement.type") == 0;
    return !applies || !may_be_header || on_parameter(data, name, value);
}

bool parameters_read(GivenOptions *parameters, Request *request, Fault **fault)
{
    OptionParser reading = { parameters, request, fault };
    parameters->count = 0;
    request->options.max_wait = WAIT_NOT_GIVEN;
    request->options.timeout = PAUSE_TIMEOUT;
    return exchange_visit(request->exchange, FIELD_PARAMETER, on_parameter, &reading) &&
           exchange_visit(request->exchange, FIELD_HEADER, on_header, &reading) &&
           adopt_arguments(request, fault);
}

static bool set_write_options(const GivenOptions *parameters, WriteOptions *options, Fault **fault)
{
    for (guint i = 0; i < parameters->count; i++) {
        const GivenOption *given = &parameters->given[i];
        if (given->is_write_option && !option_set(given->option, options, given->text, fault))
            return false;
    }
    return true;
}

/* SQL among a pool's defaults is the operator's, and needs no leave. SQL in records is not. */
static bool check_sql_permission(const GivenOptions *parameters, const Request *request,
                                 Fault **fault)
{
    if (access_allows(request, ALLOW_SQL) || !(request->route->traits & ROUTE_WRITES))
        return true;
    /* A template may be all that the operator lets this client run. */
    if (request->pool->write.sql && !request->write.options.sql)
        return access_require(request, ALLOW_SQL, "writes without the pool's template", fault);
    WriteOptions asked = { .sql_field = request->write.options.sql_field };
    set_write_options(parameters, &asked, NULL);
    return !write_options_run_sql(&asked) ||
           access_require(request, ALLOW_SQL, "options that run SQL", fault);
}

static void note_given(const GivenOptions *parameters, OptionSet *given)
{
    for (guint i = 0; i < parameters->count; i++) {
        if (parameters->given[i].is_write_option)
            given->has[parameters->given[i].option - write_options] = true;
    }
}

bool parameters_apply(const GivenOptions *parameters, Request *request, Fault **fault)
{
    WriteOptions *options = &request->write.options;
    *options = pool_defaults(&request->pool->write, request->options.ignore_defaults);
    if (request->options.max_wait == WAIT_NOT_GIVEN)
        request->options.max_wait = request->pool->pool.max_wait;

    if (request->route->traits & ROUTE_WRITES) {
        const char *type = exchange_header(request->exchange, "Content-Type");
        const char *format = type ? format_for_content_type(type) : NULL;
        if (format) {
            options->input.format = format;
            request->write.given.has[option_find(write_options, "format") - write_options] = true;
        }
    }
    note_given(parameters, &request->write.given);
    return set_write_options(parameters, options, fault) &&
           check_sql_permission(parameters, request, fault);
}
