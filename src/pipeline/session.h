/*
 * How a command or a pipeline reaches its database: through the daemon, or through a service in
 * this process. A session may be used by several threads at once.
 */
#pragma once

#include "src/pipeline/observer.h"
#include "src/pipeline/reply.h"
#include "src/pipeline/session_request.h"
#include "src/pipeline/table_description.h"

void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* The pool's name; NULL for a session on the daemon as a whole. */
const char *session_database(const Session *session);

/* A request for the session's database. `subject` is NULL unless the operation takes one. */
SessionRequest *session_request_new(const Session *session, OperationId operation,
                                    const char *subject);

/*
 * Tries until the outcome is other than retry, or the request's retry_for is over, and tells the
 * observer why it waits. Never NULL: where no reply comes, one is made from what is known.
 */
Reply *session_send(const SessionRequest *request);

/* How far the service has got with another request, or why it cut that one's rows short. */
Reply *session_ask_progress(const SessionRequest *about);

/* What a series of requests has in common. Only `session` is required. One thread at a time. */
typedef struct {
    const Session *session;
    const char *database; /* if not the session's own */
    char *transaction;    /* from session_begin until its commit or rollback */
    Ticker ticker;
} SessionScope;

/* As session_request_new, with the scope's database, transaction and ticker. */
SessionRequest *session_request_in(const SessionScope *scope, OperationId operation,
                                   const char *subject);

/*
 * These fail unless the outcome is success. The fault then tells the outcome: it has the code
 * FAULT_COMMIT_UNKNOWN for unknown, and blames the circumstances for retry and partial.
 */
Reply *session_call(const SessionRequest *request, Fault **fault);
bool session_perform(const SessionRequest *request, Fault **fault); /* drops the reply */

bool session_begin(SessionScope *scope, bool read_only, Fault **fault);
/* With the operation's options. The reply may have more than the transaction. */
Reply *session_begin_with(SessionScope *scope, OptionValues *options, Fault **fault);
/* Both do nothing outside a transaction. */
bool session_commit(SessionScope *scope, Fault **fault);
void session_rollback(SessionScope *scope);

/* In both, `schema` may be NULL. */
GStrv session_list_tables(const SessionScope *scope, const char *schema, Fault **fault);
TableDescription *session_describe(const SessionScope *scope, const char *schema, const char *table,
                                   Fault **fault);

/* Gives only the columns of the statement's result. */
TableDescription *session_describe_query(const SessionScope *scope, const char *sql, Fault **fault);

/* In both, `options` may be NULL. */
bool session_query(const SessionScope *scope, const char *sql, OptionValues *options,
                   RowReceiver receiver, Fault **fault);
Reply *session_write(const SessionScope *scope, OptionValues *options, const RecordSource *records,
                     Fault **fault);

/* `rows` are in the engine's own encoding, which `options` name. */
Reply *session_copy_in(const SessionScope *scope, OptionValues *options, const RecordSource *rows,
                       Fault **fault);
