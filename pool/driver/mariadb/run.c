#include "pool/driver/mariadb/run.h"

#include <mysqld_error.h>

#include "pool/driver/mariadb/errors.h"
#include "pool/driver/mariadb/parameters.h"
#include "pool/driver/mariadb/wire.h"
#include "pool/driver/sql_lexer.h"

enum {
    PACKET_OVERHEAD = 64,
    /* Calls in flight fit in the socket's buffer, so sending never waits on unread replies. */
    WINDOW_CALLS = 128,
    WINDOW_BYTES = 48 * 1024,
};

/* Calls that are sent together, before any of their replies is read. */
typedef struct {
    Call *calls;
    MYSQL_STMT *prepared[WINDOW_CALLS];
    size_t count;
    size_t done;
} CallWindow;

bool mariadb_check_size(const Mariadb *maria, size_t size, Fault **fault)
{
    if (size + PACKET_OVERHEAD <= maria->max_packet)
        return true;
    fault_set(fault, FAULT_BAD_VALUE,
              "%zu bytes do not fit in the server's max_allowed_packet of %zu", size,
              maria->max_packet);
    return fault_hint(fault, "raise max_allowed_packet on the server");
}

static bool check_text_size(const Mariadb *maria, const char *sql, Fault **fault)
{
    if (mariadb_check_size(maria, strlen(sql), fault))
        return true;
    if (fault)
        (*fault)->code = FAULT_TOO_LARGE;
    return false;
}

static uint64_t stamp_of(const Statement *statement)
{
    return statement->table ? statement->table->stamp : 0;
}

/* Left to prepare a statement anew, MySQL garbles text for a column that was a number before. */
static MYSQL_STMT *find_prepared(Mariadb *maria, const Statement *statement)
{
    const MariadbPrepared *found = statement_cache_find(maria->statements, statement->sql);

    return found && found->stamp == stamp_of(statement) ? found->statement : NULL;
}

MYSQL_STMT *mariadb_prepare(Mariadb *maria, const Statement *statement, Fault **fault)
{
    const char *sql = statement->sql;

    if (!mariadb_enter(maria, fault))
        return NULL;

    MYSQL_STMT *prepared = find_prepared(maria, statement);
    /* Preparing takes locks, so timeouts that are held back must come first. */
    if (prepared || !check_text_size(maria, sql, fault) || !mariadb_execute(maria, NULL, fault))
        return prepared;

    prepared = mysql_stmt_init(maria->mysql);
    if (mysql_stmt_prepare(prepared, sql, strlen(sql)) != 0) {
        mariadb_fail_statement(maria, prepared, fault);
        maria->unpreparable = mysql_stmt_errno(prepared) == ER_UNSUPPORTED_PS;
        mysql_stmt_close(prepared);
        mariadb_ask_status(maria);
        return NULL;
    }
    MariadbPrepared entry = { prepared, stamp_of(statement) };
    statement_cache_add(maria->statements, sql, g_memdup2(&entry, sizeof entry));
    return prepared;
}

bool mariadb_start(Mariadb *maria, MYSQL_STMT *prepared, Fault **fault)
{
    /* A statement that is sent ahead would run even if the scope were refused. */
    if (maria->held_scope_size > 0 && !mariadb_execute(maria, NULL, fault))
        return false;
    if (maria->held->len > 0) {
        maria->held_in_flight = true;
        if (!mariadb_send(maria, fault))
            return false;
    }
    mysql_optionsv(maria->mysql, MARIADB_OPT_SKIP_READ_RESPONSE, &(my_bool){ true });
    bool sent = mysql_stmt_execute(prepared) == 0;
    mysql_optionsv(maria->mysql, MARIADB_OPT_SKIP_READ_RESPONSE, &(my_bool){ false });

    return sent || mariadb_fail_statement(maria, prepared, fault);
}

bool mariadb_finish(Mariadb *maria, MYSQL_STMT *prepared, Call *call, Fault **fault)
{
    if (maria->held_in_flight) {
        maria->held_in_flight = false;
        if (!mariadb_receive(maria, NULL, fault)) {
            /* What was sent after them runs in a session that is not as it should be. */
            mariadb_abandon(maria);
            return false;
        }
    }
    if (maria->mysql->methods->db_read_execute_response(prepared) != 0)
        return mariadb_fail_statement(maria, prepared, fault);
    return mariadb_read_results(maria, prepared, call, fault);
}

static void discard(Mariadb *maria, MYSQL_STMT *const *followers, size_t count, const Fault *cause)
{
    bool waited = mysql_errno(maria->mysql) != ER_LOCK_WAIT_TIMEOUT || maria->waits_for_locks;

    /* Each of them might wait just as long again. */
    if (cause->code == FAULT_TIMEOUT && waited) {
        mariadb_abandon(maria);
        return;
    }

    bool may_have_ended = fault_blame(cause) == BLAME_CIRCUMSTANCE;
    for (size_t i = 0; i < count && !maria->base.broken; i++) {
        g_autoptr(Fault) later = NULL;
        if (!mariadb_finish(maria, followers[i], &(Call){ 0 }, &later))
            may_have_ended |= fault_blame(later) == BLAME_CIRCUMSTANCE;
    }
    /* Those after a deadlock have opened a new transaction, which must not pass for the old. */
    if (may_have_ended && !mariadb_execute(maria, "ROLLBACK", NULL))
        maria->base.broken = true;
}

void mariadb_recover(Mariadb *maria, const Statement *failed, const Fault *cause,
                     MYSQL_STMT *const *followers, size_t count)
{
    if (count > 0 && !maria->base.broken)
        discard(maria, followers, count, cause);
    /* A row that one of Penstock's own statements could not write leaves the transaction open. */
    if (!failed->table || fault_blame(cause) != BLAME_DATA)
        mariadb_ask_status(maria);
}

static bool send_window(Mariadb *maria, const CallWindow *window, Fault **fault)
{
    g_autoptr(Arena) arena = arena_new();

    for (size_t i = 0; i < window->count; i++) {
        const Call *call = &window->calls[i];
        mariadb_bind_rows(window->prepared[i], call->statement, &call->cells, 1, arena);
        if (!mariadb_start(maria, window->prepared[i], fault))
            return false;
    }
    return true;
}

static bool exchange(Mariadb *maria, CallWindow *window, Fault **fault)
{
    if (!send_window(maria, window, fault))
        return false;
    for (; window->done < window->count; window->done++) {
        Call *call = &window->calls[window->done];
        size_t next = window->done + 1;
        Fault *cause = NULL;

        if (!mariadb_finish(maria, window->prepared[window->done], call, &cause)) {
            mariadb_recover(maria, call->statement, cause, window->prepared + next,
                            window->count - next);
            return fault_pass(fault, cause);
        }
    }
    return true;
}

#define SELECT_VERBS "select with values table"

static bool starts_with(const Statement *statement, const char *verbs)
{
    return token_is(token_verb(SYNTAX_MYSQL, statement->sql), verbs);
}

/* Whether it can neither end the transaction nor change what other statements mean. */
static bool is_plain(const Statement *statement)
{
    return statement->table || starts_with(statement, "insert update delete replace " SELECT_VERBS);
}

/* Adds the calls that follow the first, as far as they are ready to go. */
static void widen(Mariadb *maria, CallWindow *window, size_t available, size_t bytes)
{
    while (window->count < MIN(available, WINDOW_CALLS)) {
        const Call *call = &window->calls[window->count];
        MYSQL_STMT *prepared = find_prepared(maria, call->statement);

        bytes += PACKET_OVERHEAD + mariadb_bound_size(call->statement, call->cells);
        if (!prepared || bytes > MIN(WINDOW_BYTES, maria->max_packet) ||
            !is_plain(call->statement) ||
            mysql_stmt_param_count(prepared) != call->statement->parameter_count)
            return;
        window->prepared[window->count++] = prepared;
    }
}

static bool refuse_in_snapshot(Fault **fault)
{
    fault_set(fault, FAULT_SQL_ERROR, "a query is read-only, and must return rows");
    return fault_hint(fault, "send anything but SELECT, SHOW and EXPLAIN to /v1/sql");
}

static MYSQL_STMT *prepare_call(Mariadb *maria, const Statement *statement, Fault **fault)
{
    /* A read-only session stops TRUNCATE, but not a statement that first makes it writable. */
    bool selects = maria->in_snapshot && starts_with(statement, SELECT_VERBS);
    if (maria->in_snapshot && !selects && !starts_with(statement, "show explain describe desc")) {
        refuse_in_snapshot(fault);
        return NULL;
    }

    MYSQL_STMT *prepared = mariadb_prepare(maria, statement, fault);
    if (!prepared)
        return NULL;
    if (selects && mysql_stmt_field_count(prepared) == 0) /* INTO OUTFILE */
        refuse_in_snapshot(fault);
    else if (mysql_stmt_param_count(prepared) != statement->parameter_count)
        fault_set(fault, FAULT_SQL_ERROR, "the statement has %lu parameters, and %u were given",
                  mysql_stmt_param_count(prepared), statement->parameter_count);
    else
        return prepared;
    return NULL;
}

/* Runs the first call, and with it as many of the others as it can. */
static bool run_window(Mariadb *maria, Call *calls, size_t available, size_t *done, Fault **fault)
{
    const Statement *first = calls->statement;
    size_t bytes = mariadb_bound_size(first, calls->cells);
    g_autoptr(Fault) refusal = NULL;

    if (!mariadb_check_size(maria, bytes, fault))
        return false;
    if (!maria->in_transaction)
        mariadb_hold_autocommit(maria, true);

    maria->unpreparable = false;
    CallWindow window = { calls, { prepare_call(maria, first, &refusal) }, 1 };
    if (!window.prepared[0]) {
        /* By now the server has parsed it, and found it to be a single statement. */
        if (!maria->unpreparable || first->parameter_count > 0)
            return fault_pass(fault, g_steal_pointer(&refusal));
        calls->count = 0;
        bool ran = mariadb_run_script(&maria->base, first->sql, fault);
        *done += ran;
        return ran;
    }

    bool plain = is_plain(first);
    if (plain && maria->in_transaction)
        widen(maria, &window, available, bytes);
    bool ran = exchange(maria, &window, fault);
    *done += window.done;
    /* A prepared statement keeps the database, the sql_mode and the columns that it first saw. */
    if (!plain)
        statement_cache_clear(maria->statements);
    else if (first->once)
        statement_cache_remove(maria->statements, first->sql);
    return ran;
}

bool mariadb_pipeline(Connection *connection, Call *calls, size_t count, size_t *done,
                      Fault **fault)
{
    for (*done = 0; *done < count;) {
        if (!run_window(mariadb_of(connection), calls + *done, count - *done, done, fault))
            return false;
    }
    return true;
}

bool mariadb_run(Connection *connection, Call *call, Fault **fault)
{
    size_t done;

    return mariadb_pipeline(connection, call, 1, &done, fault);
}

bool mariadb_run_script(Connection *connection, const char *sql, Fault **fault)
{
    Mariadb *maria = mariadb_of(connection);

    if (maria->in_snapshot)
        return refuse_in_snapshot(fault);
    if (!check_text_size(maria, sql, fault) || !mariadb_enter(maria, fault))
        return false;
    statement_cache_clear(maria->statements);
    if (!maria->in_transaction)
        mariadb_hold_autocommit(maria, true);
    if (mariadb_execute(maria, sql, fault))
        return true;
    mariadb_ask_status(maria);
    return false;
}
