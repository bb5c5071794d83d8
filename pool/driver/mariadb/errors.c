#include "pool/driver/mariadb/errors.h"

#include <errmsg.h>
#include <mysqld_error.h>

/* MySQL's own numbers, which libmariadb's headers lack. */
enum {
    MYSQL_QUERY_TIMEOUT = 3024,
    MYSQL_GROUP_HOOK_FAILED = 3100,
    MYSQL_GROUP_CONFLICT = 3101,
    MYSQL_LOCK_NOWAIT = 3572,
    MYSQL_CHECK_VIOLATED = 3819,
    MYSQL_CANNOT_CONVERT = 3854,
    MYSQL_IMPOSSIBLE_CONVERSION = 3988,
};

typedef struct {
    unsigned int number;
    FaultCode code;
    bool breaks;
} ErrorClass;

/* The errors whose SQLSTATE says too little, or the wrong thing. */
static const ErrorClass classes[] = {
    { WARN_DATA_TRUNCATED, FAULT_BAD_VALUE },
    { ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, FAULT_BAD_VALUE },
    { ER_INVALID_CHARACTER_STRING, FAULT_BAD_VALUE },
    { ER_WRONG_VALUE_FOR_TYPE, FAULT_BAD_VALUE },
    { ER_WRONG_VALUE, FAULT_BAD_VALUE },
    { ER_TOO_BIG_ROWSIZE, FAULT_BAD_VALUE },
    { MYSQL_CANNOT_CONVERT, FAULT_BAD_VALUE },
    { MYSQL_IMPOSSIBLE_CONVERSION, FAULT_BAD_VALUE },

    { ER_NO_DEFAULT_FOR_FIELD, FAULT_CONSTRAINT },
    { ER_NO_DEFAULT_FOR_VIEW_FIELD, FAULT_CONSTRAINT },
    { ER_VIEW_CHECK_FAILED, FAULT_CONSTRAINT },
    { ER_NO_PARTITION_FOR_GIVEN_VALUE, FAULT_CONSTRAINT },
    { ER_SIGNAL_EXCEPTION, FAULT_CONSTRAINT },
    { MYSQL_CHECK_VIOLATED, FAULT_CONSTRAINT },
    { ER_NON_UNIQ_ERROR, FAULT_SQL_ERROR },

    { ER_CHECKREAD, FAULT_DEADLOCK },
    { ER_NEED_REPREPARE, FAULT_DEADLOCK },
    { ER_TABLE_DEF_CHANGED, FAULT_DEADLOCK },
    { MYSQL_GROUP_CONFLICT, FAULT_DEADLOCK },

    { ER_LOCK_WAIT_TIMEOUT, FAULT_TIMEOUT },
    { ER_STATEMENT_TIMEOUT, FAULT_TIMEOUT },
    { MYSQL_QUERY_TIMEOUT, FAULT_TIMEOUT },
    { MYSQL_LOCK_NOWAIT, FAULT_TIMEOUT },

    { ER_DISK_FULL, FAULT_UNAVAILABLE },
    { ER_RECORD_FILE_FULL, FAULT_UNAVAILABLE },
    { ER_ERROR_ON_WRITE, FAULT_UNAVAILABLE },
    { ER_GET_ERRNO, FAULT_UNAVAILABLE },
    { ER_OUTOFMEMORY, FAULT_UNAVAILABLE },
    { ER_OUT_OF_RESOURCES, FAULT_UNAVAILABLE },
    { ER_LOCK_TABLE_FULL, FAULT_UNAVAILABLE },
    { ER_USER_LIMIT_REACHED, FAULT_UNAVAILABLE },
    { ER_TOO_MANY_CONCURRENT_TRXS, FAULT_UNAVAILABLE },
    { ER_QUERY_INTERRUPTED, FAULT_UNAVAILABLE },
    { ER_ERROR_DURING_COMMIT, FAULT_UNAVAILABLE, true },
    { ER_MAX_PREPARED_STMT_COUNT_REACHED, FAULT_UNAVAILABLE, true },
    { ER_CONNECTION_KILLED, FAULT_UNAVAILABLE, true },
    { ER_OPEN_AS_READONLY, FAULT_UNAVAILABLE, true },
    { ER_READ_ONLY_MODE, FAULT_UNAVAILABLE, true },
    { MYSQL_GROUP_HOOK_FAILED, FAULT_UNAVAILABLE, true },
};

static const struct {
    const char *prefix;
    ErrorClass class;
} sqlstates[] = {
    { "08", { .code = FAULT_UNAVAILABLE, .breaks = true } },
    { "22", { .code = FAULT_BAD_VALUE } },
    { "23", { .code = FAULT_CONSTRAINT } },
    { "40", { .code = FAULT_DEADLOCK } },
    { "45", { .code = FAULT_CONSTRAINT } },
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

static ErrorClass classify(const Mariadb *maria, unsigned int number, const char *sqlstate,
                           const char *message)
{
    if (!maria->logged_in && number == ER_BAD_DB_ERROR)
        return (ErrorClass){ number, FAULT_UNKNOWN_DATABASE, true };
    if (!maria->logged_in || is_client_error(number) || is_read_only_server(maria, number, message))
        return (ErrorClass){ number, FAULT_UNAVAILABLE, true };
    /* A parameter, which is "COERCIBLE", has a character that the column's set lacks. */
    if (number == ER_CANT_AGGREGATE_2COLLATIONS && strstr(message, "COERCIBLE"))
        return (ErrorClass){ number, FAULT_BAD_VALUE };

    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        if (classes[i].number == number)
            return classes[i];
    }
    for (size_t i = 0; i < G_N_ELEMENTS(sqlstates); i++) {
        if (g_str_has_prefix(sqlstate, sqlstates[i].prefix))
            return sqlstates[i].class;
    }
    return (ErrorClass){ number, FAULT_SQL_ERROR };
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

    ErrorClass class = classify(maria, number, sqlstate, message);
    Fault *made = fault_new(class.code, "%s", message);

    /* This refusal can come before the handshake, and then lacks its SQLSTATE. */
    if (!maria->logged_in && strstr(message, "Too many connections"))
        sqlstate = "08004";
    maria->base.broken |= class.breaks;
    g_strlcpy(made->sqlstate, sqlstate, sizeof made->sqlstate);
    made->duplicate_key =
        number == ER_DUP_ENTRY || number == ER_DUP_ENTRY_WITH_KEY_NAME || number == ER_DUP_KEY;
    if (fault_blame(made) == BLAME_DATA && !made->duplicate_key)
        made->column = column_in(made->message);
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
