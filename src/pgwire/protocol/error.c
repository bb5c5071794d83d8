#include "src/pgwire/protocol/error.h"

enum {
    FIELD_SEVERITY = 'S',
    FIELD_SEVERITY_IN_ENGLISH = 'V',
    FIELD_SQLSTATE = 'C',
    FIELD_MESSAGE = 'M',
    FIELD_HINT = 'H',
    FIELD_ROUTINE = 'R',
};

Fault *wire_error_with_sqlstate(const char *sqlstate, Fault *fault)
{
    g_strlcpy(fault->sqlstate, sqlstate, sizeof fault->sqlstate);
    return fault;
}

static const char *sqlstate_of(const Fault *fault)
{
    if (*fault->sqlstate && fault->code != FAULT_UNKNOWN_DATABASE)
        return fault->sqlstate;
    switch (fault->code) {
    case FAULT_UNAUTHORIZED:
        return SQLSTATE_INVALID_AUTHORIZATION;
    case FAULT_FORBIDDEN:
        return "42501";
    case FAULT_UNKNOWN_DATABASE:
        return "3D000";
    case FAULT_TOO_LARGE:
        return "54000";
    case FAULT_POOL_EXHAUSTED:
        return SQLSTATE_TOO_MANY_CONNECTIONS;
    default:
        return fault_blame(fault) == BLAME_CIRCUMSTANCE ? SQLSTATE_CONNECTION_FAILURE
                                                        : SQLSTATE_NOT_SUPPORTED;
    }
}

static void add_field(GString *body, char field, const char *text)
{
    if (text)
        g_string_append_len(g_string_append_c(body, field), text, (gssize)strlen(text) + 1);
}

void wire_error_write(struct evbuffer *output, const Fault *fault, bool is_fatal)
{
    g_autoptr(GString) body = g_string_new(NULL);

    add_field(body, FIELD_SEVERITY, is_fatal ? "FATAL" : "ERROR");
    add_field(body, FIELD_SEVERITY_IN_ENGLISH, is_fatal ? "FATAL" : "ERROR");
    add_field(body, FIELD_SQLSTATE, sqlstate_of(fault));
    add_field(body, FIELD_MESSAGE, fault->message);
    add_field(body, FIELD_HINT, fault->hint);
    /* By this name JDBC and asyncpg know that they should prepare the statement again. */
    if (g_str_equal(fault->message, STALE_PLAN_MESSAGE))
        add_field(body, FIELD_ROUTINE, "RevalidateCachedQuery");
    WIRE_WRITE(output, MESSAGE_ERROR, { body->str, body->len + 1 });
}

static const char *find_field(Span body, char wanted)
{
    BodyReader reader = { body };

    for (char field; (field = (char)wire_read_number(&reader, 1));) {
        const char *text = wire_read_string(&reader);
        if (field == wanted)
            return text;
    }
    return "";
}

Fault *wire_error_read(Span body, bool *is_fatal)
{
    const char *severity = find_field(body, FIELD_SEVERITY_IN_ENGLISH);
    const char *sqlstate = find_field(body, FIELD_SQLSTATE);
    g_autofree char *message = g_utf8_make_valid(find_field(body, FIELD_MESSAGE), -1);

    *is_fatal = g_str_equal(severity, "FATAL") || g_str_equal(severity, "PANIC");
    bool blames_server =
        *is_fatal || g_str_has_prefix(sqlstate, "53") || g_str_has_prefix(sqlstate, "57");
    return WIRE_ERROR(sqlstate, blames_server ? FAULT_UNAVAILABLE : FAULT_SQL_ERROR, "%s", message);
}
