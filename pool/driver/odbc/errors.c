#include "pool/driver/odbc/errors.h"

enum {
    MAX_DIAGNOSTICS = 1024 /* a trigger may add a few for each row of an array */
};

/* By the start of the SQLSTATE; the first that fits counts. */
static const struct {
    const char *start;
    FaultCode fault;
    ErrorEffect effect;
    const char *phrase; /* that the message must have */
} states[] = {
    { "08", FAULT_UNAVAILABLE, ERROR_BREAKS },
    { "22023", FAULT_CONSTRAINT, .phrase = "CHECK constraint" },
    { "22", FAULT_BAD_VALUE },
    { "23505", FAULT_CONSTRAINT, ERROR_DUPLICATE },
    { "23", FAULT_CONSTRAINT },
    { "25006", FAULT_UNAVAILABLE, ERROR_BREAKS }, /* read-only */
    { "27", FAULT_CONSTRAINT },
    { "28", FAULT_UNAVAILABLE },
    { "40002", FAULT_CONSTRAINT },
    { "40003", FAULT_UNAVAILABLE, ERROR_BREAKS },
    { "40", FAULT_DEADLOCK },
    { "42501", FAULT_CONSTRAINT, .phrase = "row-level security" },
    { "44", FAULT_CONSTRAINT },
    { "45", FAULT_CONSTRAINT },
    { "53", FAULT_UNAVAILABLE },
    { "55P03", FAULT_TIMEOUT },
    { "57014", FAULT_TIMEOUT },
    { "57P", FAULT_UNAVAILABLE, ERROR_BREAKS },
    { "57", FAULT_UNAVAILABLE },
    { "58", FAULT_UNAVAILABLE },
    { "HY001", FAULT_UNAVAILABLE },
    { "HYT01", FAULT_TIMEOUT, ERROR_BREAKS },
    { "HYT00", FAULT_TIMEOUT },
    { "S1T00", FAULT_TIMEOUT },
    { "P0001", FAULT_CONSTRAINT },
};

static VendorError look_up(const Odbc *odbc, const Diagnostic *diagnostic)
{
    const VendorError *error = vendor_error_find(odbc->profile.errors, diagnostic->native);

    if (error)
        return *error;
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        if (g_str_has_prefix(diagnostic->state, states[i].start) &&
            (!states[i].phrase || strstr(diagnostic->message, states[i].phrase)))
            return (VendorError){ .fault = states[i].fault, .effect = states[i].effect };
    }
    return (VendorError){ .fault = FAULT_SQL_ERROR };
}

static VendorError classify(const Odbc *odbc, const Diagnostic *diagnostic)
{
    VendorError error = look_up(odbc, diagnostic);
    bool is_read_only = error.effect & ERROR_READ_ONLY || g_str_equal(diagnostic->state, "25006");

    /* Here it is the transaction that is read-only, and not the server. */
    return odbc->in_snapshot && is_read_only ? (VendorError){ .fault = FAULT_SQL_ERROR } : error;
}

/* Without the names of the layers that it came through, and on one line. */
static const char *clean_message(char *message)
{
    while (message[0] == '[' && strchr(message, ']'))
        message = strchr(message, ']') + 1;
    return g_strstrip(g_strdelimit(message, "\r\n", ' '));
}

static bool is_dead(const Odbc *odbc)
{
    SQLULEN dead = SQL_CD_FALSE;

    SQLGetConnectAttr(odbc->handle, SQL_ATTR_CONNECTION_DEAD, &dead, 0, NULL);
    return dead == SQL_CD_TRUE;
}

static Fault *fault_of(const Diagnostic *diagnostic, VendorError error)
{
    /* The next line of PostgreSQL's exclusion error shows another row, perhaps another tenant's. */
    if (g_str_equal(diagnostic->state, "23P01"))
        diagnostic->message[strcspn(diagnostic->message, "\n")] = '\0';
    Fault *fault = fault_new(error.fault, "%s", clean_message(diagnostic->message));

    g_strlcpy(fault->sqlstate, diagnostic->state, sizeof fault->sqlstate);
    /* Many drivers have one SQLSTATE for every constraint. */
    fault->duplicate_key = (error.effect & ERROR_DUPLICATE) ||
                           (error.fault == FAULT_CONSTRAINT &&
                            g_regex_match_simple("^(\\w+: )?(non )?unique|^duplicate",
                                                 fault->message, G_REGEX_CASELESS, 0));
    return fault;
}

static bool is_warning(const char *sqlstate)
{
    return g_str_has_prefix(sqlstate, "00") || g_str_has_prefix(sqlstate, "01");
}

/* Which diagnostic to report: an outage, else an error, else "unable to connect" or a warning. */
static int weight_of(const Fault *fault)
{
    if (g_str_equal(fault->sqlstate, "08001"))
        return 2;
    if (fault_blame(fault) == BLAME_CIRCUMSTANCE)
        return 4;
    return is_warning(fault->sqlstate) && fault->code == FAULT_SQL_ERROR ? 1 : 3;
}

static Fault *read_diagnostics(Odbc *odbc, SQLSMALLINT type, SQLHANDLE handle)
{
    Fault *best = NULL;
    Diagnostic diagnostic;

    for (SQLSMALLINT number = 1;
         number <= MAX_DIAGNOSTICS && api_diagnostic(odbc->wide, type, handle, number, &diagnostic);
         number++) {
        VendorError error = classify(odbc, &diagnostic);
        g_autoptr(Fault) fault = fault_of(&diagnostic, error);

        odbc->base.broken |= (error.effect & ERROR_BREAKS) != 0;
        if (!best || weight_of(fault) > weight_of(best)) {
            fault_free(best);
            best = g_steal_pointer(&fault);
        }
        g_free(diagnostic.message);
    }
    return best ? best : fault_new(FAULT_SQL_ERROR, "the ODBC driver failed, and gave no reason");
}

bool odbc_fail_stopped(Odbc *odbc, Fault **fault)
{
    if (odbc->base.interrupted)
        return fault_set(fault, FAULT_UNAVAILABLE, "the statement was interrupted");
    if (odbc->base.deadline && g_get_monotonic_time() >= odbc->base.deadline)
        return fault_set(fault, FAULT_TIMEOUT, "the database did not answer in time");
    return fault_set(fault, FAULT_TIMEOUT, "the statement ran past statement_timeout (%g s)",
                     (double)odbc->timeouts.statement_timeout / G_TIME_SPAN_SECOND);
}

bool odbc_fail(Odbc *odbc, SQLSMALLINT type, SQLHANDLE handle, bool writes_rows, Fault **fault)
{
    /* A cancellation that came now would wipe out the diagnostics. */
    WatchResult watched = type == SQL_HANDLE_STMT ? odbc_stop_watch(odbc) : WATCH_QUIET;
    g_autoptr(Fault) failure = read_diagnostics(odbc, type, handle);

    odbc->base.broken |= odbc->connected && is_dead(odbc);
    if (watched == WATCH_REPLY_LOST)
        return fault_set(fault, FAULT_TIMEOUT, "the database's reply was lost on the way");
    if (watched != WATCH_QUIET)
        return odbc_fail_stopped(odbc, fault);

    if (odbc->base.broken && failure->code != FAULT_TIMEOUT)
        failure->code = FAULT_UNAVAILABLE;
    else if (!writes_rows)
        fault_blame_sql(failure);
    return fault_pass(fault, g_steal_pointer(&failure));
}

/* MariaDB's driver reports an error whose SQLSTATE is 01000 as a warning. */
static bool tells_of_loss(const Odbc *odbc, const Diagnostic *diagnostic)
{
    return g_str_equal(diagnostic->state, "01004") || g_str_equal(diagnostic->state, "01S07") ||
           classify(odbc, diagnostic).fault == FAULT_BAD_VALUE;
}

bool odbc_check_warnings(Odbc *odbc, SQLHSTMT statement, bool is_array, Fault **fault)
{
    Diagnostic diagnostic;
    bool intact = true;

    for (SQLSMALLINT number = 1;
         intact && number <= MAX_DIAGNOSTICS &&
         api_diagnostic(odbc->wide, SQL_HANDLE_STMT, statement, number, &diagnostic);
         number++) {
        if (is_array && !is_warning(diagnostic.state))
            intact = odbc_fail(odbc, SQL_HANDLE_STMT, statement, true, fault);
        else if (tells_of_loss(odbc, &diagnostic))
            intact =
                fault_pass(fault, fault_of(&diagnostic, (VendorError){ .fault = FAULT_BAD_VALUE }));
        g_free(diagnostic.message);
    }
    return intact;
}
