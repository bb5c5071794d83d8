#include "pool/driver/mariadb/execute.h"

#include <mysqld_error.h>

#include "pool/driver/mariadb/binding.h"
#include "pool/driver/mariadb/errors.h"
#include "pool/driver/mariadb/rows.h"
#include "pool/driver/mariadb/verb.h"

enum {
    PACKET_OVERHEAD = 64,
    /* Calls in flight fit in the socket's buffer, so sending never waits on unread answers. */
    WINDOW_CALLS = 128,
    WINDOW_BYTES = 48 * 1024,
};

/* Calls that are sent together, before any of their answers is read. */
typedef struct {
    Call *calls;
    MYSQL_STMT *prepared[WINDOW_CALLS];
    size_t count;
    size_t done;
} Window;

bool session_check_size(const Session *self, size_t size, Fault **fault)
{
    if (size + PACKET_OVERHEAD <= self->max_packet)
        return true;
    fault_set(fault, FAULT_BAD_VALUE,
              "%zu bytes do not fit in the server's max_allowed_packet of %zu", size,
              self->max_packet);
    return fault_hint(fault, "raise max_allowed_packet on the server");
}

static bool check_text_size(const Session *self, const char *sql, Fault **fault)
{
    if (session_check_size(self, strlen(sql), fault))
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
static MYSQL_STMT *find_prepared(Session *self, const Statement *statement)
{
    const Prepared *found = statement_cache_find(self->statements, statement->sql);

    return found && found->stamp == stamp_of(statement) ? found->statement : NULL;
}

MYSQL_STMT *session_prepare(Session *self, const Statement *statement, Fault **fault)
{
    const char *sql = statement->sql;

    if (!session_enter(self, fault))
        return NULL;

    MYSQL_STMT *prepared = find_prepared(self, statement);
    /* Preparing takes locks, so timeouts that are held back must come first. */
    if (prepared || !check_text_size(self, sql, fault) || !session_execute(self, NULL, fault))
        return prepared;

    prepared = mysql_stmt_init(self->mysql);
    if (mysql_stmt_prepare(prepared, sql, strlen(sql)) != 0) {
        statement_fail(self, prepared, fault);
        self->unpreparable = mysql_stmt_errno(prepared) == ER_UNSUPPORTED_PS;
        mysql_stmt_close(prepared);
        session_ask_status(self);
        return NULL;
    }
    Prepared entry = { prepared, stamp_of(statement) };
    statement_cache_add(self->statements, sql, g_memdup2(&entry, sizeof entry));
    return prepared;
}

bool session_start(Session *self, MYSQL_STMT *prepared, Fault **fault)
{
    if (self->held->len > 0) {
        self->held_in_flight = true;
        if (!session_send(self, fault))
            return false;
    }
    mysql_optionsv(self->mysql, MARIADB_OPT_SKIP_READ_RESPONSE, &(my_bool){ true });
    bool sent = mysql_stmt_execute(prepared) == 0;
    mysql_optionsv(self->mysql, MARIADB_OPT_SKIP_READ_RESPONSE, &(my_bool){ false });

    return sent || statement_fail(self, prepared, fault);
}

bool session_finish(Session *self, MYSQL_STMT *prepared, Call *call, Fault **fault)
{
    if (self->held_in_flight) {
        self->held_in_flight = false;
        if (!session_receive(self, NULL, fault)) {
            /* What was sent after them runs in a session that is not as it should be. */
            session_abandon(self);
            return false;
        }
    }
    if (self->mysql->methods->db_read_execute_response(prepared) != 0)
        return statement_fail(self, prepared, fault);
    return mariadb_read_results(self, prepared, call, fault);
}

static void discard(Session *self, MYSQL_STMT *const *followers, size_t count, const Fault *cause)
{
    bool waited = mysql_errno(self->mysql) != ER_LOCK_WAIT_TIMEOUT || self->waits_for_locks;

    /* Each of them might wait just as long again. */
    if (cause->code == FAULT_TIMEOUT && waited) {
        session_abandon(self);
        return;
    }

    bool may_have_ended = fault_blame(cause) == BLAME_CIRCUMSTANCE;
    for (size_t i = 0; i < count && !self->base.broken; i++) {
        g_autoptr(Fault) later = NULL;
        if (!session_finish(self, followers[i], &(Call){ 0 }, &later))
            may_have_ended |= fault_blame(later) == BLAME_CIRCUMSTANCE;
    }
    /* Those after a deadlock have opened a new transaction, which must not pass for the old. */
    if (may_have_ended && !session_execute(self, "ROLLBACK", NULL))
        self->base.broken = true;
}

void session_recover(Session *self, const Statement *failed, const Fault *cause,
                     MYSQL_STMT *const *followers, size_t count)
{
    if (count > 0 && !self->base.broken)
        discard(self, followers, count, cause);
    /* A row that one of Penstock's own statements could not write leaves the transaction open. */
    if (!failed->table || fault_blame(cause) != BLAME_DATA)
        session_ask_status(self);
}

static bool send_window(Session *self, const Window *window, Fault **fault)
{
    g_autoptr(Arena) arena = arena_new();

    for (size_t i = 0; i < window->count; i++) {
        const Call *call = &window->calls[i];
        bind_rows(window->prepared[i], call->statement, &call->cells, 1, arena);
        if (!session_start(self, window->prepared[i], fault))
            return false;
    }
    return true;
}

static bool exchange(Session *self, Window *window, Fault **fault)
{
    if (!send_window(self, window, fault))
        return false;
    for (; window->done < window->count; window->done++) {
        Call *call = &window->calls[window->done];
        size_t next = window->done + 1;
        Fault *cause = NULL;

        if (!session_finish(self, window->prepared[window->done], call, &cause)) {
            session_recover(self, call->statement, cause, window->prepared + next,
                            window->count - next);
            return fault_pass(fault, cause);
        }
    }
    return true;
}

/* Whether it can neither end the transaction nor change what other statements mean. */
static bool is_plain(const Statement *statement)
{
    return statement->table || sql_verb(statement->sql) == VERB_CHANGE ||
           sql_verb(statement->sql) == VERB_SELECT;
}

/* Adds the calls that follow the first, as far as they are ready to go. */
static void widen(Session *self, Window *window, size_t available, size_t bytes)
{
    while (window->count < MIN(available, WINDOW_CALLS)) {
        const Call *call = &window->calls[window->count];
        MYSQL_STMT *prepared = find_prepared(self, call->statement);

        bytes += PACKET_OVERHEAD + binding_size(call->statement, call->cells);
        if (!prepared || bytes > MIN(WINDOW_BYTES, self->max_packet) ||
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

static MYSQL_STMT *prepare_call(Session *self, const Statement *statement, Fault **fault)
{
    /* A read-only session stops TRUNCATE, but not a statement that first makes it writable. */
    Verb verb = self->in_snapshot ? sql_verb(statement->sql) : VERB_SHOW;
    if (verb != VERB_SELECT && verb != VERB_SHOW) {
        refuse_in_snapshot(fault);
        return NULL;
    }

    MYSQL_STMT *prepared = session_prepare(self, statement, fault);
    if (!prepared)
        return NULL;
    if (verb == VERB_SELECT && mysql_stmt_field_count(prepared) == 0) /* INTO OUTFILE */
        refuse_in_snapshot(fault);
    else if (mysql_stmt_param_count(prepared) != statement->parameter_count)
        fault_set(fault, FAULT_SQL_ERROR, "the statement has %lu parameters, and %u were given",
                  mysql_stmt_param_count(prepared), statement->parameter_count);
    else
        return prepared;
    return NULL;
}

/* Runs the first call, and with it as many of the others as it can. */
static bool run_window(Session *self, Call *calls, size_t available, size_t *done, Fault **fault)
{
    const Statement *first = calls->statement;
    size_t bytes = binding_size(first, calls->cells);
    g_autoptr(Fault) refusal = NULL;

    if (!session_check_size(self, bytes, fault))
        return false;
    if (!self->in_transaction)
        session_hold_autocommit(self, true);

    self->unpreparable = false;
    Window window = { calls, { prepare_call(self, first, &refusal) }, 1 };
    if (!window.prepared[0]) {
        /* By now the server has parsed it, and found it to be a single statement. */
        if (!self->unpreparable || first->parameter_count > 0)
            return fault_pass(fault, g_steal_pointer(&refusal));
        calls->count = 0;
        bool ran = mariadb_run_script(&self->base, first->sql, fault);
        *done += ran;
        return ran;
    }

    bool plain = is_plain(first);
    if (plain && self->in_transaction)
        widen(self, &window, available, bytes);
    bool ran = exchange(self, &window, fault);
    *done += window.done;
    /* A prepared statement keeps the database, the sql_mode and the columns that it first saw. */
    if (!plain)
        statement_cache_clear(self->statements);
    else if (first->once)
        statement_cache_remove(self->statements, first->sql);
    return ran;
}

bool mariadb_pipeline(Connection *connection, Call *calls, size_t count, size_t *done,
                      Fault **fault)
{
    for (*done = 0; *done < count;) {
        if (!run_window((Session *)connection, calls + *done, count - *done, done, fault))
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
    Session *self = (Session *)connection;

    if (self->in_snapshot)
        return refuse_in_snapshot(fault);
    if (!check_text_size(self, sql, fault) || !session_enter(self, fault))
        return false;
    statement_cache_clear(self->statements);
    if (!self->in_transaction)
        session_hold_autocommit(self, true);
    if (session_execute(self, sql, fault))
        return true;
    session_ask_status(self);
    return false;
}
