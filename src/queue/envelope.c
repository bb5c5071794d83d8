#include "src/queue/envelope.h"

#include <inttypes.h>

#define GIVEN "request.given"
#define IS_STATEMENT "request.is_statement"
#define STATEMENT_IS_JSON "request.statement_is_json"
#define MAY_RUN_DDL "request.may_run_ddl"
#define HAS_RUN_PRE_SQL "request.has_run_pre_sql"
#define COMPRESSION "request.compression"
#define SCRIPT_TEXT "request.script_text"
#define PATTERN_DEFINITIONS "request.pattern_definitions"
#define ARGUMENT "request.argument"

static void add_pair(GString *text, const char *name, const char *value)
{
    if (!value)
        return;
    if (text->len > 0)
        g_string_append_c(text, '&');
    g_string_append_c(g_string_append(text, name), '=');
    g_string_append_uri_escaped(text, value, NULL, false);
}

static void add_flag(GString *text, const char *name, bool is_set)
{
    add_pair(text, name, is_set ? "true" : NULL);
}

/* An option that is left out is zero, whatever default a later release gives it. */
static void add_option(GString *text, const Option *option, const WriteOptions *options)
{
    const void *field = (const char *)options + option->offset;
    char digits[sizeof "-9223372036854775808"];

    if (option->type == OPTION_TEXT) {
        add_pair(text, option->name, *(const char *const *)field);
    } else if (option->type == OPTION_CHOICE) {
        add_pair(text, option->name, option->choices[*(const int *)field]);
    } else if (option->type == OPTION_BOOLEAN) {
        add_flag(text, option->name, *(const bool *)field);
    } else if (*(const int64_t *)field != 0) {
        g_snprintf(digits, sizeof digits, "%" PRId64, *(const int64_t *)field);
        add_pair(text, option->name, digits);
    }
}

char *envelope_encode(const WriteRequest *write)
{
    enum {
        USUAL_SIZE = 512
    };
    GString *text = g_string_sized_new(USUAL_SIZE);
    Compression compression = source_size(write->source).compression;
    bool is_part = source_is_part(write->source);

    add_pair(text, ENVELOPE_CLIENT, write->client);
    add_flag(text, IS_STATEMENT, write->body_is_statement);
    add_flag(text, STATEMENT_IS_JSON, write->statement_is_json);
    add_flag(text, ENVELOPE_IS_PART, is_part);
    add_flag(text, MAY_RUN_DDL, write->may_run_ddl);
    add_flag(text, HAS_RUN_PRE_SQL, write->has_run_pre_sql);
    add_pair(text, COMPRESSION, compression && !is_part ? compression_name(compression) : NULL);
    for (const Option *option = write_options; option->name; option++) {
        add_option(text, option, &write->options);
        add_pair(text, GIVEN, write->given.has[option - write_options] ? option->name : NULL);
    }
    for (guint i = 0; i < write->argument_count; i++) {
        add_pair(text, ARGUMENT, "");
        add_pair(text, ARGUMENT ".value", write->arguments[i].value);
        add_pair(text, ARGUMENT ".type", write->arguments[i].type);
        add_pair(text, ARGUMENT ".format", write->arguments[i].format);
    }
    add_pair(text, SCRIPT_TEXT, write->script ? script_text(write->script) : NULL);
    add_pair(text, PATTERN_DEFINITIONS, write->options.input.pattern_definitions);
    return g_string_free(text, false);
}

static bool fail_as_newer(const char *name, Fault **fault)
{
    return fault_set(fault, FAULT_BAD_CONFIG,
                     "the queued request has the option %s, which needs a newer Penstock",
                     QUOTED(name));
}

static bool read_option(WriteOptions *options, const char *name, const char *value, Fault **fault)
{
    const Option *option = option_find(write_options, name);

    if (!option)
        return fail_as_newer(name, fault);
    if (option->type == OPTION_TEXT || option->type == OPTION_CHOICE ||
        option->type == OPTION_BOOLEAN)
        return option_set(option, options, value, fault);
    G_STRUCT_MEMBER(int64_t, options, option->offset) = g_ascii_strtoll(value, NULL, 10);
    return true;
}

static bool read_argument(GArray *arguments, const char *part, const char *value, Fault **fault)
{
    if (!*part || arguments->len == 0)
        g_array_set_size(arguments, arguments->len + 1);
    SqlArgument *last = &g_array_index(arguments, SqlArgument, arguments->len - 1);

    if (g_str_equal(part, ".value"))
        last->value = value;
    else if (g_str_equal(part, ".type"))
        last->type = value;
    else if (g_str_equal(part, ".format"))
        last->format = value;
    else if (*part)
        return fail_as_newer(part, fault);
    return true;
}

static bool read_pair(QueueEnvelope *envelope, const char *name, const char *value, Fault **fault)
{
    WriteRequest *write = &envelope->write;

    if (g_str_equal(name, ENVELOPE_CLIENT))
        write->client = value;
    else if (g_str_equal(name, GIVEN) && option_find(write_options, value))
        write_option_set_add(&write->given, value);
    else if (g_str_equal(name, IS_STATEMENT))
        write->body_is_statement = true;
    else if (g_str_equal(name, STATEMENT_IS_JSON))
        write->statement_is_json = true;
    else if (g_str_equal(name, ENVELOPE_IS_PART))
        envelope->is_part = true;
    else if (g_str_equal(name, MAY_RUN_DDL))
        write->may_run_ddl = true;
    else if (g_str_equal(name, HAS_RUN_PRE_SQL))
        write->has_run_pre_sql = true;
    else if (g_str_equal(name, PATTERN_DEFINITIONS))
        write->options.input.pattern_definitions = value;
    else if (g_str_equal(name, COMPRESSION))
        return compression_parse(value, &envelope->compression, fault);
    else if (g_str_equal(name, SCRIPT_TEXT))
        return (write->script = script_new(write->options.script, span_of(value), fault));
    else if (g_str_has_prefix(name, ARGUMENT))
        return read_argument(envelope->arguments, name + strlen(ARGUMENT), value, fault);
    else
        return read_option(&write->options, name, value, fault);
    return true;
}

/* GUriParamsIter would stop at a value that is not UTF-8, as a script may be. */
static bool read_pairs(QueueEnvelope *envelope, const char *text, Fault **fault)
{
    g_auto(GStrv) pairs = g_strsplit(text, "&", 0);

    for (char **pair = pairs; *pair; pair++) {
        char *equals = strchr(*pair, '=');
        g_autofree char *value = equals ? g_uri_unescape_string(equals + 1, NULL) : NULL;
        if (!value)
            return fault_set(fault, FAULT_QUEUE_DAMAGED, "its options cannot be read");
        *equals = '\0';
        if (!read_pair(envelope, *pair, g_string_chunk_insert(envelope->strings, value), fault))
            return false;
    }
    return true;
}

QueueEnvelope *envelope_decode(const char *text, const WriteRequest *base, Fault **fault)
{
    QueueEnvelope *envelope = g_new(QueueEnvelope, 1);
    WriteRequest *write = &envelope->write;

    *envelope = (QueueEnvelope){ *base, .strings = g_string_chunk_new(strlen(text) + 1),
                                 .arguments = g_array_new(false, true, sizeof(SqlArgument)) };
    options_zero(write_options, &write->options);
    write->options.input.pattern_definitions = NULL;
    write->given = (OptionSet){ 0 };
    write->script = NULL;
    write->result = (WriteResult){ 0 };
    if (!read_pairs(envelope, text, fault)) {
        envelope_free(envelope);
        return NULL;
    }
    write->arguments = (const SqlArgument *)envelope->arguments->data;
    write->argument_count = envelope->arguments->len;
    return envelope;
}

void envelope_free(QueueEnvelope *envelope)
{
    g_clear_pointer(&envelope->write.script, script_free);
    g_array_unref(envelope->arguments);
    g_string_chunk_free(envelope->strings);
    g_free(envelope);
}
