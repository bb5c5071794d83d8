#include "pool/driver/mariadb/errors.h"

#include <errmsg.h>
#include <mysqld_error.h>

#include "pool/driver/dialect_mysql.h"

/* MySQL's own numbers, which libmariadb's headers lack. */
enum {
    MYSQL_CANNOT_CONVERT = 3854,
    MYSQL_IMPOSSIBLE_CONVERSION = 3988,
};

/* These add to mysql_errors, or override it. */
static const VendorError own_errors[] = {
    { ER_INVALID_CHARACTER_STRING, FAULT_BAD_VALUE },
    { ER_WRONG_VALUE_FOR_TYPE, FAULT_BAD_VALUE },
    { ER_WRONG_VALUE, FAULT_BAD_VALUE },
    { MYSQL_CANNOT_CONVERT, FAULT_BAD_VALUE },
    { MYSQL_IMPOSSIBLE_CONVERSION, FAULT_BAD_VALUE },
    { ER_OPTION_PREVENTS_STATEMENT, FAULT_SQL_ERROR }, /* but see is_read_only_server */
    { ER_ERROR_ON_WRITE, FAULT_UNAVAILABLE },
    { ER_GET_ERRNO, FAULT_UNAVAILABLE },
    { ER_MAX_PREPARED_STMT_COUNT_REACHED, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { ER_OPEN_AS_READONLY, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 0 },
};

static const struct {
    const char *prefix;
    VendorError class;
} sqlstates[] = {
    { "08", { .fault = FAULT_UNAVAILABLE, .effect = ERROR_BREAKS } },
    { "22", { .fault = FAULT_BAD_VALUE } },
    { "23", { .fault = FAULT_CONSTRAINT } },
    { "40", { .fault = FAULT_DEADLOCK } },
    { "45", { .fault = FAULT_CONSTRAINT } },
};

static bool is_client_error(unsigned int number)
{
    return number == 0 || (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR) ||
           (number >= CER_MIN_ERROR && number <= CER_MAX_ERROR);
}

static bool is_read_only_server(const Mariadb *maria, unsigned int number, const char *message)
{
    if (number == ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION)
        return !maria->in_snapshot && !maria->base.dirty;
    return number == ER_OPTION_PREVENTS_STATEMENT && strstr(message, "read-only");
}

/* libmariadb gives up on a result that has one of MySQL's vectors. */
static bool is_unknown_field_type(unsigned int number, const char *message)
{
    return is_client_error(number) && strstr(message, "unsupported field type");
}

static VendorError classify(const Mariadb *maria, unsigned int number, const char *sqlstate,
                            const char *message)
{
    if (!maria->logged_in && number == ER_BAD_DB_ERROR)
        return (VendorError){ .fault = FAULT_UNKNOWN_DATABASE, .effect = ERROR_BREAKS };
    if (is_unknown_field_type(number, message))
        return (VendorError){ .fault = FAULT_SQL_ERROR, .effect = ERROR_BREAKS };
    if (!maria->logged_in || is_client_error(number) || is_read_only_server(maria, number, message))
        return (VendorError){ .fault = FAULT_UNAVAILABLE, .effect = ERROR_BREAKS };
    /* A parameter, which is "COERCIBLE", has a character that the column's set lacks. */
    if (number == ER_CANT_AGGREGATE_2COLLATIONS && strstr(message, "COERCIBLE"))
        return (VendorError){ .fault = FAULT_BAD_VALUE };

    const VendorError *listed = vendor_error_find(own_errors, (int)number);
    if (listed || (listed = vendor_error_find(mysql_errors, (int)number)))
        return *listed;
    for (size_t i = 0; i < G_N_ELEMENTS(sqlstates); i++) {
        if (g_str_has_prefix(sqlstate, sqlstates[i].prefix))
            return sqlstates[i].class;
    }
    return (VendorError){ .fault = FAULT_SQL_ERROR };
}

/* The protocol has no field for it. */
static char *column_in(const char *message)
{
    static const struct {
        const char *before, *after;
    } places[] = {
        { "`.`", "` at row " },
        { " for column '", "' at row " },
        { "Column '", "' cannot be null" },
        { "Field '", "' doesn't have a default value" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const char *end = g_strrstr(message, places[i].after);
        const char *start = end ? g_strrstr_len(message, end - message, places[i].before) : NULL;
        if (start) {
            start += strlen(places[i].before);
            return g_strndup(start, end - start);
        }
    }
    return NULL;
}

static bool fail(Mariadb *maria, unsigned int number, const char *sqlstate, const char *message,
                 Fault **fault)
{
    if (maria->last_wait == WAIT_INTERRUPTED)
        return fault_set(fault, FAULT_UNAVAILABLE, "the work was interrupted");
    if (maria->last_wait == WAIT_TIMED_OUT)
        return fault_set(fault, FAULT_TIMEOUT, "the database did not answer in time");
    if (maria->last_wait == WAIT_REPLY_LOST)
        return fault_set(fault, FAULT_TIMEOUT, "the database's reply was lost on the way");

    VendorError class = classify(maria, number, sqlstate, message);
    Fault *made = fault_new(class.fault, "%s", message);

    /* This refusal can come before the handshake, and then lacks its SQLSTATE. */
    if (!maria->logged_in && strstr(message, "Too many connections"))
        sqlstate = "08004";
    maria->base.broken |= (class.effect & ERROR_BREAKS) != 0;
    g_strlcpy(made->sqlstate, sqlstate, sizeof made->sqlstate);
    made->duplicate_key =
        number == ER_DUP_ENTRY || number == ER_DUP_ENTRY_WITH_KEY_NAME || number == ER_DUP_KEY;
    if (fault_blame(made) == BLAME_DATA && !made->duplicate_key)
        made->column = column_in(made->message);
    if (is_unknown_field_type(number, message))
        fault_hint(&made, "select a vector as CAST(column AS BINARY)");
    return fault_pass(fault, made);
}

bool mariadb_fail(Mariadb *maria, Fault **fault)
{
    return fail(maria, mysql_errno(maria->mysql), mysql_sqlstate(maria->mysql),
                mysql_error(maria->mysql), fault);
}

bool mariadb_fail_statement(Mariadb *maria, MYSQL_STMT *statement, Fault **fault)
{
    /* Where the connection is lost, the statement may only know that it has been closed. */
    if (is_client_error(mysql_stmt_errno(statement)) && mysql_errno(maria->mysql))
        return mariadb_fail(maria, fault);
    return fail(maria, mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                mysql_stmt_error(statement), fault);
}

bool mariadb_reply_was_lost(const Mariadb *maria)
{
    unsigned int number = mysql_errno(maria->mysql);

    /* A kill or a shutdown can overtake a commit that is already in the log. */
    return is_client_error(number) || number == ER_CONNECTION_KILLED ||
           number == ER_SERVER_SHUTDOWN || number == ER_QUERY_INTERRUPTED ||
           number == ER_STATEMENT_TIMEOUT || number == ER_ERROR_DURING_COMMIT;
}
