#include "pool/driver/postgres/errors.h"

#include "pool/driver/postgres/scope.h"

/* The server quotes values whole, however long they are. */
enum {
    MAX_PART_BYTES = 600
};

/* The first prefix that fits. */
static const struct {
    const char *sqlstate;
    FaultCode code;
} classes[] = {
    { "2200H", FAULT_SQL_ERROR }, /* a sequence has run out */
    { "22", FAULT_BAD_VALUE },
    { "54000", FAULT_BAD_VALUE }, /* too long for an index or a page */
    { "54001", FAULT_BAD_VALUE }, /* nested too deeply */
    { "21", FAULT_CONSTRAINT },
    { "23", FAULT_CONSTRAINT },
    { "27", FAULT_CONSTRAINT },
    { "44", FAULT_CONSTRAINT },
    { "P0", FAULT_CONSTRAINT },
    { "40002", FAULT_CONSTRAINT },
    { "40003", FAULT_COMMIT_UNKNOWN },
    { "08007", FAULT_COMMIT_UNKNOWN },
    { "40", FAULT_DEADLOCK },
    { "55P03", FAULT_TIMEOUT },
    { "57014", FAULT_TIMEOUT },
    { "08P01", FAULT_SQL_ERROR }, /* also a wrong number of parameters */
    { "08", FAULT_UNAVAILABLE },
    { "53", FAULT_UNAVAILABLE },
    { "57", FAULT_UNAVAILABLE },
    { "58", FAULT_UNAVAILABLE },
    { "72", FAULT_UNAVAILABLE },
    { "XX001", FAULT_UNAVAILABLE },
    { "XX002", FAULT_UNAVAILABLE },
};

static const char *field(const PGresult *error, int code)
{
    const char *text = PQresultErrorField(error, code);

    return text ? text : "";
}

/* The number after `marker` in the error's context, or 0. */
static size_t number_in_context(const PGresult *error, const char *marker)
{
    const char *context = field(error, PG_DIAG_CONTEXT);
    const char *found = strstr(context, marker);

    return found ? g_ascii_strtoull(found + strlen(marker), NULL, 10) : 0;
}

static size_t refused_parameter(const PGresult *error)
{
    return number_in_context(error, "portal parameter $");
}

static FaultCode classify(const PGresult *error)
{
    const char *routine = field(error, PG_DIAG_SOURCE_FUNCTION);

    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        if (g_str_has_prefix(field(error, PG_DIAG_SQLSTATE), classes[i].sqlstate))
            return classes[i].code;
    }
    /* A trigger may raise any code, and row security shares one with missing privileges. */
    if (g_str_equal(routine, "exec_stmt_raise") || g_str_equal(routine, "ExecWithCheckOptions"))
        return FAULT_CONSTRAINT;
    /* Types such as tsquery call a bad value a syntax error. */
    return refused_parameter(error) ? FAULT_BAD_VALUE : FAULT_SQL_ERROR;
}

static char *column_to_blame(const PGresult *error, const Statement *statement)
{
    const char *named = field(error, PG_DIAG_COLUMN_NAME);
    const char *detail = field(error, PG_DIAG_MESSAGE_DETAIL);
    size_t parameter = refused_parameter(error);

    if (*named)
        return g_strdup(named);
    if (!statement || !statement->table)
        return NULL;
    if (parameter && parameter <= statement->parameter_count && statement->columns)
        return g_strdup(statement->columns[parameter - 1]->name);

    /* Key (sku)=(k) already exists. */
    const char *start = strchr(detail, '(');
    const char *end = start ? strstr(start, ")=(") : NULL;
    g_autofree char *key = end ? g_strndup(start + 1, end - start - 1) : NULL;
    return key && table_find_column(statement->table, key) >= 0 ? g_steal_pointer(&key) : NULL;
}

static Fault *describe_error(const PGresult *error, const Statement *statement)
{
    const char *sqlstate = field(error, PG_DIAG_SQLSTATE);
    const char *hint = field(error, PG_DIAG_MESSAGE_HINT);
    /* The detail of these is a row's values, which a client that may only write must not see. */
    bool shows_row =
        g_strv_contains((const char *[]){ "23502", "23514", "23P01", "44000", NULL }, sqlstate);
    const char *detail = shows_row ? "" : field(error, PG_DIAG_MESSAGE_DETAIL);
    Fault *fault = fault_new(classify(error), "%.*s%s%.*s", MAX_PART_BYTES,
                             field(error, PG_DIAG_MESSAGE_PRIMARY), *detail ? ": " : "",
                             MAX_PART_BYTES, detail);

    g_strlcpy(fault->sqlstate, sqlstate, sizeof fault->sqlstate);
    fault->duplicate_key = g_str_equal(sqlstate, "23505");
    fault->column = column_to_blame(error, statement);
    if (g_str_equal(sqlstate, "42P18"))
        fault_hint(&fault, "give the parameter a type, as in cast(... as text)");
    else if (*hint)
        fault_hint(&fault, "%.*s", MAX_PART_BYTES, hint);
    return fault;
}

/* Whether a new connection may fare better than this one ever will. */
static bool ends_connection(const Postgres *pg, const PGresult *error)
{
    /* Poolers, and servers before 9.6, send only the severity that may be translated. */
    const char *untranslated = field(error, PG_DIAG_SEVERITY_NONLOCALIZED);
    const char *severity = *untranslated ? untranslated : field(error, PG_DIAG_SEVERITY);
    const char *sqlstate = field(error, PG_DIAG_SQLSTATE);
    bool read_only = g_str_equal(sqlstate, SQLSTATE_READ_ONLY) && !pg->read_only;
    bool lost_statement = g_str_equal(sqlstate, "26000") && !pg->base.dirty;

    return read_only || lost_statement || g_str_equal(severity, "FATAL") ||
           g_str_equal(severity, "PANIC");
}

/* A retry would fail alike. PgBouncer's own errors have this code too, but name no source file. */
static bool is_protocol_violation(const PGresult *error)
{
    return g_str_equal(field(error, PG_DIAG_SQLSTATE), "08P01") &&
           *field(error, PG_DIAG_SOURCE_FILE);
}

bool pg_fail(Postgres *pg, const PGresult *error, const Statement *statement, Fault **fault)
{
    if (!*field(error, PG_DIAG_SQLSTATE))
        return pg_fail_connection(pg, fault);

    Fault *described = describe_error(error, statement);
    if (ends_connection(pg, error)) {
        pg->base.broken = true;
        described->code = is_protocol_violation(error) ? FAULT_SQL_ERROR : FAULT_UNAVAILABLE;
    }
    pg->refused_line = number_in_context(error, ", line ");
    return pg_scope_pass_fault(pg, described, fault);
}

/* libpq's messages take several lines, and the first has the cause. */
static char *first_line(const char *message)
{
    return g_strndup(message, strcspn(message, "\n"));
}

bool pg_fail_connection(Postgres *pg, Fault **fault)
{
    g_autofree char *cause = first_line(PQerrorMessage(pg->conn));

    pg->base.broken = true;
    return fault_set(fault, FAULT_UNAVAILABLE, "the connection to PostgreSQL was lost%s%s",
                     *cause ? ": " : "", cause);
}

bool pg_fail_shape(Postgres *pg, Fault **fault)
{
    pg->base.broken = true;
    return fault_set(fault, FAULT_UNAVAILABLE, "the server does not answer as PostgreSQL does");
}

bool pg_check_shape(Postgres *pg, const Rows *rows, const char *shape, Fault **fault)
{
    for (guint i = 0; i < rows->len; i++) {
        for (guint column = 0; shape[column]; column++) {
            if (shape[column] != '?' && !rows_at(rows, i)[column])
                return pg_fail_shape(pg, fault);
        }
    }
    return true;
}

static bool is_unknown_database(const char *sqlstate, const char *message)
{
    /* PgBouncer has one code for all, even for the server's refusal that it passes on. */
    if (g_str_equal(sqlstate, "08P01"))
        return g_regex_match_simple("^no such database|^database \".*\" does not exist", message,
                                    G_REGEX_RAW, 0);
    return g_str_equal(sqlstate, "3D000");
}

/* A failed login leaves no result; only its verbose message has the SQLSTATE. */
bool pg_fail_login(PGconn *conn, Fault **fault)
{
    g_autoptr(GRegex) verbose = g_regex_new(":  ([0-9A-Z]{5}): (.*)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *cause = first_line(PQerrorMessage(conn));

    if (!g_regex_match(verbose, PQerrorMessage(conn), 0, &match))
        return fault_set(fault, FAULT_UNAVAILABLE, "%s", cause);

    g_autofree char *sqlstate = g_match_info_fetch(match, 1);
    g_autofree char *message = g_match_info_fetch(match, 2);
    Fault *refusal = fault_new(is_unknown_database(sqlstate, message) ? FAULT_UNKNOWN_DATABASE
                                                                      : FAULT_UNAVAILABLE,
                               "PostgreSQL refused the login: %s", message);
    g_strlcpy(refusal->sqlstate, sqlstate, sizeof refusal->sqlstate);
    return fault_pass(fault, refusal);
}
