#include "src/config/row_value.h"

#include "pool/driver/sql_lexer.h"

/* What a value may be in one place. */
typedef struct {
    const char *allowed;   /* besides letters, digits and "_"; NULL allows all but `refused` */
    const char *refused;   /* NULL with `allowed` */
    const char *not_first; /* characters that it may not start with */
    const char *hint;
} ValueRule;

static const ValueRule URL_PART = { "-.", NULL, ".",
                                    "it may hold letters, digits, \"_\", \"-\" and \".\"; give the "
                                    "host, the port and the database a column each" };
static const ValueRule IPV6_ADDRESS = { ":.", NULL, "", "between [ and ] it is an IPv6 address" };
static const ValueRule FILE_NAME = { "-.", NULL, ".",
                                     "it may hold letters, digits, \"_\", \"-\" and \".\"" };
static const ValueRule SQL_WORD = { "", NULL, "",
                                    "outside quotes it may hold letters, digits and \"_\"" };
static const ValueRule SQL_QUOTED = { NULL, "'\"`\\$", "",
                                      "in quotes it may hold no quote, backslash or \"$\"" };
static const ValueRule NAME = { NULL, ",:.=*\"`[]", " @",
                                "a name may hold no quotes or brackets, and none of , : . = *" };
static const ValueRule LIST_ITEM = { NULL, ",:*", " @",
                                     "in a list it may hold none of , : * and not start with @" };
static const ValueRule ANY_TEXT = { NULL, "", "", "it may hold no control character" };

static bool is_among(const Option *option, const char *names)
{
    return word_is_among(span_of(option->name), names);
}

static bool is_in_credentials(const RowVariable *variable)
{
    const char *slashes = strstr(variable->before->str, "://");

    return g_str_equal(variable->option->name, "url") && slashes &&
           !strpbrk(variable->before->str, "?;=@") && !strchr(slashes + strlen("://"), '/') &&
           variable->after[strcspn(variable->after, "@/?;")] == '@';
}

/* In a comment, in [...] or between dollar signs, what follows may still be run as code. */
static bool is_in_sql_quotes(const char *sql)
{
    Token token = token_first(SYNTAX_ALL_QUOTES, sql);

    while (token.kind != TOKEN_UNCLOSED && token.kind != TOKEN_END)
        token = token_next(token);
    return token.kind == TOKEN_UNCLOSED && strchr("'\"`", *token.start);
}

static const ValueRule *rule_for(const RowVariable *variable)
{
    const Option *option = variable->option;
    const char *before = variable->before->str;

    if (is_in_credentials(variable))
        return &ANY_TEXT;
    if (is_among(option, "url"))
        return g_str_has_suffix(before, "[") ? &IPV6_ADDRESS : &URL_PART;
    if (is_among(option, "password_file kerberos_keytab odbc_driver"))
        return &FILE_NAME;
    if (setting_holds_sql(option->name))
        return is_in_sql_quotes(before) ? &SQL_QUOTED : &SQL_WORD;
    if (is_among(option, "tenant_setting tenant_column"))
        return strchr(before, '=') ? &ANY_TEXT : &NAME;
    if (is_among(option, "table schema catalog schemas reject_table ledger_table"))
        return &NAME;
    if (is_among(option, "keys map drop set type_map returning column_types event_fields "
                         "columns null"))
        return &LIST_ITEM;
    return &ANY_TEXT;
}

static bool allows(const ValueRule *rule, char c)
{
    if (g_ascii_iscntrl(c))
        return false;
    if (!rule->allowed)
        return !strchr(rule->refused, c);
    return g_ascii_isalnum(c) || c == '_' || (guchar)c >= 0x80 || strchr(rule->allowed, c);
}

static bool follows(const ValueRule *rule, const char *value)
{
    for (const char *at = value; *at; at++) {
        if (!allows(rule, *at))
            return false;
    }
    return !*value || !strchr(rule->not_first, *value);
}

static bool check_value(const RowVariable *variable, const char *value, Fault **fault)
{
    const ValueRule *rule = rule_for(variable);
    const char *setting = variable->option->name;

    /* Without the value, a URL or a scope would lead to some default that is not the tenant's. */
    if (!value || (!*value && rule != &SQL_QUOTED && !is_among(variable->option, "password")))
        return fault_set(fault, FAULT_BAD_CONFIG, "the column %s is %s, and %s needs it",
                         QUOTED(variable->column), value ? "empty" : "NULL", setting);
    if (follows(rule, value))
        return true;
    fault_set(fault, FAULT_BAD_CONFIG, "the column %s holds a character that %s cannot take",
              QUOTED(variable->column), setting);
    return fault_hint(fault, "%s", rule->hint);
}

static bool is_url(const char *text)
{
    g_autoptr(Url) url = url_parse(text, NULL);
    return url != NULL;
}

/* A parameter such as sslmode takes only a few words, so the URL is checked without it. */
static void drop_parameter_if_unfit(GString *url)
{
    size_t start = url->len;

    while (start > 0 && !strchr("?&;", url->str[start - 1]))
        start--;
    g_autofree char *without = g_strndup(url->str, start);
    if (start > 0 && !is_url(url->str) && is_url(without))
        g_string_truncate(url, start);
}

static bool fill_sample(const RowVariable *variable, const ConfigContext *context, Fault **fault)
{
    const Option *option = variable->option;

    if (is_among(option, "directory directory_query directory_refresh patterns"))
        return fault_set(fault, FAULT_BAD_CONFIG, "%s cannot come from a row", option->name);
    if (!*variable->column)
        return fault_set(fault, FAULT_BAD_CONFIG, "${row.} lacks the name of a column");
    if (is_among(option, "url") && !strchr(variable->before->str, ':')) {
        fault_set(fault, FAULT_BAD_CONFIG, "a row can give the parts of a URL, but not its scheme");
        return fault_hint(fault, "write it as in postgresql://app@${row.host}/${row.db}");
    }
    if (context->row_columns && !g_ptr_array_find_with_equal_func(
                                    context->row_columns, variable->column, g_str_equal, NULL))
        g_ptr_array_add(context->row_columns, g_strdup(variable->column));
    g_string_append(variable->before, context->row_sample);
    if (is_among(option, "url") && strcspn(variable->after, "&;") == 0)
        drop_parameter_if_unfit(variable->before);
    return true;
}

bool row_variable_fill(const RowVariable *variable, const ConfigContext *context, Fault **fault)
{
    if (context->row_sample)
        return fill_sample(variable, context, fault);
    if (!context->row)
        return fault_set(fault, FAULT_BAD_CONFIG,
                         "${row.COLUMN} has a value only in a pattern that has a directory");

    const char *value = directory_row_value(context->row, variable->column);
    if (!check_value(variable, value, fault))
        return false;
    if (is_in_credentials(variable))
        g_string_append_uri_escaped(variable->before, value, NULL, false);
    else
        g_string_append(variable->before, value);
    return true;
}

/* Only a number, size, duration or choice has a default that is safe for any tenant. */
bool row_gives_null(const Option *option, const char *text, const ConfigContext *context)
{
    if (!context->row || option->type == OPTION_TEXT || !g_str_has_prefix(text, ROW_OPENING))
        return false;

    const char *start = text + strlen(ROW_OPENING);
    size_t size = strcspn(start, "}");
    g_autofree char *column = g_strndup(start, size);
    return g_str_equal(start + size, "}") && !directory_row_value(context->row, column);
}

/* No one sample is a valid size, choice and time zone, so those are checked with real rows. */
bool row_sample_is_unfit(const Option *option, const char *text, const ConfigContext *context)
{
    if (!context->row_sample || !strstr(text, ROW_OPENING) || is_among(option, "tenant_column"))
        return false;
    return option->type != OPTION_TEXT || option_find(write_options, option->name) ||
           option_find(database_options, option->name);
}
