#include "src/service/request_options.h"

#define AT(field) offsetof(RequestOptions, field)

static const Option request_options[] = {
    { "database.name", OPTION_TEXT, AT(database) },
    { "transaction", OPTION_TEXT, AT(transaction), .secret = true },
    { "max_wait", OPTION_DURATION, AT(max_wait) },
    { "timeout", OPTION_DURATION, AT(timeout) },
    { "read_only", OPTION_BOOLEAN, AT(read_only) },
    { "isolation", OPTION_CHOICE, AT(isolation), "read_committed",
      CHOICES("read_committed", "repeatable_read", "serializable") },
    { "export_snapshot", OPTION_BOOLEAN, AT(export_snapshot) },
    { "snapshot", OPTION_TEXT, AT(snapshot) },
    { "format", OPTION_CHOICE, AT(format),
      CHOICES("json", "ndjson", "csv", "xlsx", "postgres_text", "postgres_binary") },
    { "freeze", OPTION_BOOLEAN, AT(freeze) },
    { "describe", OPTION_BOOLEAN, AT(describe) },
    { "strict", OPTION_BOOLEAN, AT(strict) },
    { "cast", OPTION_TEXT, AT(cast) },
    { "ignore_defaults", OPTION_CHOICE, AT(ignore_defaults), "none",
      CHOICES("none", "spelling", "all") },
    { "route", OPTION_CHOICE, AT(route), "true", CHOICES("true", "false", "list") },
    { "source", OPTION_TEXT, AT(import.source) },
    { "source_only", OPTION_BOOLEAN, AT(import.source_only) },
    { "tenant", OPTION_TEXT, AT(import.tenant) },
    { "replace", OPTION_BOOLEAN, AT(import.replace) },
    { "only", OPTION_CHOICE, AT(only), "failed", CHOICES("failed", "rejects", "pending", "held") },
    { "after", OPTION_TEXT, AT(after) },
    { NULL },
};

static const GTimeSpan PAUSE_TIMEOUT = 30 * G_TIME_SPAN_SECOND;

enum {
    MOST_ARGUMENTS = 4096
};

typedef struct {
    Span name; /* both also end in a NUL */
    Span value;
    const Option *option; /* these two, once it is parsed */
    bool is_write_option;
} GivenOption;

void request_options_clear(RequestOptions *options)
{
    g_clear_pointer(&options->arguments, g_array_unref);
    g_clear_pointer(&options->given, g_array_unref);
}

void request_options_add(RequestOptions *options, GStringChunk *text, Span name, Span value)
{
    enum {
        USUAL_COUNT = 4
    };
    name.data = g_string_chunk_insert_len(text, name.data, (gssize)name.size);
    value.data = g_string_chunk_insert_len(text, value.data, (gssize)value.size);
    if (!options->given)
        options->given = g_array_sized_new(false, false, sizeof(GivenOption), USUAL_COUNT);
    g_array_append_vals(options->given, &(GivenOption){ name, value }, 1);
}

static bool is_argument(const char *name)
{
    return g_ascii_strncasecmp(name, SQL_ARGUMENT_PREFIX, strlen(SQL_ARGUMENT_PREFIX)) == 0;
}

static bool is_listed(const Operation *operation, const Option *option)
{
    return operation->options && g_strv_contains(operation->options, option->name);
}

/* Sets `option` and `is_write_option`, if the operation takes an option of that name. */
static bool find_option(const Operation *operation, const char *name, GivenOption *given)
{
    given->option = option_find(request_options, name);
    if (given->option && is_listed(operation, given->option))
        return true;
    given->option = option_find(write_options, name);
    given->is_write_option = true;
    return given->option &&
           (operation->traits & OPERATION_WRITES || is_listed(operation, given->option));
}

bool request_options_include(const Operation *operation, const char *name)
{
    return is_argument(name) ? operation->traits & OPERATION_HAS_BODY
                             : find_option(operation, name, &(GivenOption){ 0 });
}

static bool refuse_unknown(const Operation *operation, const char *label, Span name, Fault **fault)
{
    const Option *const tables[] = { request_options, write_options, NULL };
    if (option_find(request_options, name.data) || option_find(write_options, name.data) ||
        is_argument(name.data))
        return fault_set(fault, FAULT_BAD_REQUEST, "the option %s does not apply to %s",
                         excerpt(name).text, label);

    fault_set(fault, FAULT_BAD_REQUEST, "unknown option %s", excerpt(name).text);
    const char *nearest = g_ascii_strcasecmp(name.data, "db") == 0
                              ? "database.name"
                              : option_suggest(tables, name.data);
    if (nearest && request_options_include(operation, nearest))
        fault_hint(fault, "did you mean %s?", nearest);
    return false;
}

static bool check_repeat(const char *name, const char *earlier, const char *value, Fault **fault)
{
    return strcmp(earlier, value) == 0 ||
           fault_set(fault, FAULT_BAD_REQUEST, "%s is given twice, with different values", name);
}

/* The place for what sql.args.N.PART gives, or NULL if the name is not of that form. */
static const char **argument_part(RequestOptions *options, const char *name)
{
    const char *digits = name + strlen(SQL_ARGUMENT_PREFIX);
    char *part;
    guint64 number = g_ascii_strtoull(digits, &part, 10);
    if (!g_ascii_isdigit(*digits) || number < 1 || number > MOST_ARGUMENTS)
        return NULL;

    if (!options->arguments)
        options->arguments = g_array_new(false, true, sizeof(SqlArgument));
    g_array_set_size(options->arguments, MAX(options->arguments->len, (guint)number));
    SqlArgument *argument = &g_array_index(options->arguments, SqlArgument, number - 1);
    return g_ascii_strcasecmp(part, ".value") == 0    ? &argument->value
           : g_ascii_strcasecmp(part, ".type") == 0   ? &argument->type
           : g_ascii_strcasecmp(part, ".format") == 0 ? &argument->format
                                                      : NULL;
}

static bool set_argument(RequestOptions *options, const GivenOption *given, Fault **fault)
{
    const char **part = argument_part(options, given->name.data);
    if (!part) {
        fault_set(fault, FAULT_BAD_REQUEST, "unknown option %s", excerpt(given->name).text);
        return fault_hint(fault,
                          "an argument is sql.args.N.value, .type or .format, with N from 1 to %d",
                          MOST_ARGUMENTS);
    }
    if (*part)
        return check_repeat(given->name.data, *part, given->value.data, fault);
    *part = given->value.data;
    return true;
}

/* A forgotten argument must not pass for NULL, which is a type without a value. */
static bool check_arguments(const GArray *arguments, Fault **fault)
{
    for (guint i = 0; arguments && i < arguments->len; i++) {
        const SqlArgument *argument = &g_array_index(arguments, SqlArgument, i);
        if (!argument->value && !argument->type) {
            fault_set(fault, FAULT_BAD_REQUEST, "sql.args.%u.value is missing", i + 1);
            return fault_hint(fault, "for NULL, give sql.args.%u.type alone", i + 1);
        }
    }
    return true;
}

/* Moves each option that is no repeat to the front of `options->given`, which has `*count`. */
static bool set_option(RequestOptions *options, guint *count, GivenOption given, Fault **fault)
{
    GivenOption *earlier = (GivenOption *)options->given->data;

    for (guint i = 0; i < *count; i++) {
        if (earlier[i].option == given.option)
            return check_repeat(given.option->name, earlier[i].value.data, given.value.data, fault);
    }
    earlier[(*count)++] = given;
    return given.is_write_option || option_set(given.option, options, given.value.data, fault);
}

bool request_options_parse(RequestOptions *options, const Operation *operation, const char *label,
                           Fault **fault)
{
    guint count = 0;

    options->max_wait = WAIT_NOT_GIVEN;
    options->timeout = PAUSE_TIMEOUT;
    if (!options->given)
        return true;
    for (guint i = 0; i < options->given->len; i++) {
        GivenOption given = g_array_index(options->given, GivenOption, i);
        if (!g_utf8_validate_len(given.name.data, given.name.size, NULL) ||
            !g_utf8_validate_len(given.value.data, given.value.size, NULL))
            return fault_set(fault, FAULT_BAD_REQUEST,
                             "the option %s holds a NUL, or bytes that are not UTF-8",
                             excerpt(given.name).text);
        if (operation->traits & OPERATION_HAS_BODY && is_argument(given.name.data)) {
            if (!set_argument(options, &given, fault))
                return false;
        } else if (!find_option(operation, given.name.data, &given)) {
            return refuse_unknown(operation, label, given.name, fault);
        } else if (!set_option(options, &count, given, fault)) {
            return false;
        }
    }
    g_array_set_size(options->given, count);
    return check_arguments(options->arguments, fault);
}

bool request_options_are_routed(const RequestOptions *options)
{
    for (guint i = 0; options->given && i < options->given->len; i++) {
        const GivenOption *one = &g_array_index(options->given, GivenOption, i);
        if (one->is_write_option && one->option->offset == offsetof(WriteOptions, database_field))
            return options->route != ROUTE_NOTHING;
    }
    return false;
}

void request_options_for_each(const RequestOptions *options, OptionVisitor *visit, void *context)
{
    for (guint i = 0; options->given && i < options->given->len; i++) {
        const GivenOption *one = &g_array_index(options->given, GivenOption, i);
        visit(context, one->option->name, one->value.data);
    }
}

/* Drops the defaults about encoding, and keeps those about what the records mean. */
static WriteOptions without_spelling(const WriteOptions *pool, const WriteOptions *initial)
{
    WriteOptions options = *pool;

    options.input = initial->input;
    options.input.data_path = pool->input.data_path;
    options.input.delete_field = pool->input.delete_field;
    options.input.event_fields = pool->input.event_fields;
    options.input.unavailable_value = pool->input.unavailable_value;
    options.values.binary_format = initial->values.binary_format;
    return options;
}

/*
 * Keeps the tables' schema, the limits on load and the operator's own SQL. It lists what is kept,
 * so that a new option cannot alter a copy.
 */
static WriteOptions only_operational(const WriteOptions *pool, const WriteOptions *initial)
{
    WriteOptions options = *initial;

    options.schema = pool->schema;
    options.catalog = pool->catalog;
    options.batch_size = pool->batch_size;
    options.statement_timeout = pool->statement_timeout;
    options.lock_timeout = pool->lock_timeout;
    options.pre_sql = pool->pre_sql;
    options.post_sql = pool->post_sql;
    return options;
}

WriteOptions request_options_defaults(const RequestOptions *options, const WriteOptions *pool)
{
    WriteOptions initial = { 0 };

    if (options->ignore_defaults == IGNORE_NO_DEFAULTS)
        return *pool;
    options_init(write_options, &initial);
    return options->ignore_defaults == IGNORE_ALL_DEFAULTS ? only_operational(pool, &initial)
                                                           : without_spelling(pool, &initial);
}

bool request_options_apply(const RequestOptions *options, WriteOptions *write, OptionSet *given,
                           Fault **fault)
{
    for (guint i = 0; options->given && i < options->given->len; i++) {
        const GivenOption *one = &g_array_index(options->given, GivenOption, i);
        if (!one->is_write_option)
            continue;
        given->has[one->option - write_options] = true;
        if (!option_set(one->option, write, one->value.data, fault))
            return false;
    }
    return true;
}
