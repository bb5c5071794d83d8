#include "src/core/fault.h"

#include "src/core/json.h"

static const struct {
    const char *name;
    Blame blame;
} codes[] = {
    [FAULT_BAD_REQUEST] = { "bad_request", BLAME_REQUEST },
    [FAULT_BAD_CONFIG] = { "bad_config", BLAME_REQUEST },
    [FAULT_UNAUTHORIZED] = { "unauthorized", BLAME_REQUEST },
    [FAULT_FORBIDDEN] = { "forbidden", BLAME_REQUEST },
    [FAULT_NOT_FOUND] = { "not_found", BLAME_REQUEST },
    [FAULT_UNKNOWN_DATABASE] = { "unknown_database", BLAME_REQUEST },
    [FAULT_UNKNOWN_TABLE] = { "unknown_table", BLAME_REQUEST },
    [FAULT_UNKNOWN_TRANSACTION] = { "unknown_transaction", BLAME_REQUEST },
    [FAULT_TOO_LARGE] = { "too_large", BLAME_REQUEST },
    [FAULT_NONTRANSACTIONAL] = { "nontransactional", BLAME_REQUEST },
    [FAULT_SQL_ERROR] = { "sql_error", BLAME_REQUEST },
    [FAULT_KEY_REUSED] = { "key_reused", BLAME_REQUEST },
    [FAULT_FENCED] = { "fenced", BLAME_REQUEST },
    [FAULT_KEY_EXPIRED] = { "key_expired", BLAME_REQUEST },
    [FAULT_QUEUE_DAMAGED] = { "queue_damaged", BLAME_REQUEST },
    [FAULT_TENANT_CHANGED] = { "tenant_changed", BLAME_REQUEST },
    [FAULT_BAD_INPUT] = { "bad_input", BLAME_DATA },
    [FAULT_BAD_VALUE] = { "bad_value", BLAME_DATA },
    [FAULT_UNMATCHED_FIELD] = { "unmatched_field", BLAME_DATA },
    [FAULT_UNMATCHED_COLUMN] = { "unmatched_column", BLAME_DATA },
    [FAULT_MISSING_KEY] = { "missing_key", BLAME_DATA },
    [FAULT_NO_MATCH] = { "no_match", BLAME_DATA },
    [FAULT_CONSTRAINT] = { "constraint", BLAME_DATA },
    [FAULT_POOL_EXHAUSTED] = { "pool_exhausted", BLAME_CIRCUMSTANCE },
    [FAULT_QUEUE_FULL] = { "queue_full", BLAME_CIRCUMSTANCE },
    [FAULT_RATE_LIMITED] = { "rate_limited", BLAME_CIRCUMSTANCE },
    [FAULT_UNAVAILABLE] = { "unavailable", BLAME_CIRCUMSTANCE },
    [FAULT_TIMEOUT] = { "timeout", BLAME_CIRCUMSTANCE },
    [FAULT_DEADLOCK] = { "deadlock", BLAME_CIRCUMSTANCE },
    [FAULT_COMMIT_UNKNOWN] = { "commit_unknown", BLAME_CIRCUMSTANCE },
};

/* Servers quote users' bytes in their messages, and may cut them in mid-character. */
G_GNUC_PRINTF(1, 0)
static char *format_as_utf8(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return g_utf8_make_valid(text, -1);
}

G_GNUC_PRINTF(2, 0)
static Fault *fault_new_valist(FaultCode code, const char *format, va_list arguments)
{
    Fault *fault = g_new0(Fault, 1);
    fault->code = code;
    fault->message = format_as_utf8(format, arguments);
    return fault;
}

Fault *fault_new(FaultCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Fault *fault = fault_new_valist(code, format, arguments);
    va_end(arguments);
    return fault;
}

Fault *fault_copy(const Fault *fault)
{
    Fault *copy = g_memdup2(fault, sizeof *fault);
    copy->message = g_strdup(fault->message);
    copy->hint = g_strdup(fault->hint);
    copy->column = g_strdup(fault->column);
    return copy;
}

void fault_free(Fault *fault)
{
    if (!fault)
        return;
    g_free(fault->message);
    g_free(fault->hint);
    g_free(fault->column);
    g_free(fault);
}

bool fault_pass(Fault **fault, Fault *taken)
{
    /* The first fault is the cause; one raised while cleaning up would only hide it. */
    if (fault && !*fault)
        *fault = taken;
    else
        fault_free(taken);
    return false;
}

bool fault_set(Fault **fault, FaultCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fault_pass(fault, fault_new_valist(code, format, arguments));
    va_end(arguments);
    return false;
}

bool fault_hint(Fault **fault, const char *format, ...)
{
    if (!fault || !*fault)
        return false;
    va_list arguments;
    va_start(arguments, format);
    char *hint = format_as_utf8(format, arguments);
    va_end(arguments);
    g_free((*fault)->hint);
    (*fault)->hint = hint;
    return false;
}

bool fault_prefix(Fault **fault, const char *format, ...)
{
    if (!fault || !*fault)
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *prefix = format_as_utf8(format, arguments);
    va_end(arguments);
    g_autofree char *message = (*fault)->message;
    (*fault)->message = g_strconcat(prefix, message, NULL);
    return false;
}

const char *fault_code_name(FaultCode code)
{
    return codes[code].name;
}

FaultCode fault_code_from_name(const char *name)
{
    for (FaultCode code = 0; code < G_N_ELEMENTS(codes); code++) {
        if (g_str_equal(name, codes[code].name))
            return code;
    }
    return FAULT_BAD_REQUEST;
}

Blame fault_blame(const Fault *fault)
{
    return codes[fault->code].blame;
}

void fault_blame_sql(Fault *fault)
{
    if (fault_blame(fault) == BLAME_DATA)
        fault->code = FAULT_SQL_ERROR;
}

Excerpt excerpt(Span text)
{
    enum {
        MAX_BYTES = 64
    };
    size_t size = MIN(text.size, MAX_BYTES);
    while (size > 0 && size < text.size && (text.data[size] & 0xC0) == 0x80)
        size--;

    g_autoptr(GString) quoted = g_string_new(NULL);
    json_append_string(quoted, (Span){ text.data, size });
    if (size < text.size)
        g_string_append(quoted, "...");

    Excerpt result;
    g_strlcpy(result.text, quoted->str, sizeof result.text);
    return result;
}
