/* Sends requests over a transport, judges what became of each attempt, and tries again. */
#include "src/pipeline/transport.h"

#define MIN_RETRY_DELAY (100 * G_TIME_SPAN_MILLISECOND)
#define MAX_RETRY_DELAY (3 * G_TIME_SPAN_SECOND)
#define TICK_INTERVAL (TICK_MILLISECONDS * G_TIME_SPAN_MILLISECOND)

struct Session {
    const SessionTransport *transport;
    void *state;
    char *database;
    const Observer *observer;
};

Session *session_new(const SessionTransport *transport, void *state, const char *database,
                     const Observer *observer)
{
    Session *session = g_new(Session, 1);
    *session = (Session){ transport, state, g_strdup(database), observer };
    return session;
}

void session_free(Session *session)
{
    session->transport->free(session->state);
    g_free(session->database);
    g_free(session);
}

const char *session_database(const Session *session)
{
    return session->database;
}

SessionRequest *session_request_new(const Session *session, OperationId operation,
                                    const char *subject)
{
    SessionRequest *request = g_new(SessionRequest, 1);
    *request = (SessionRequest){ session, operation, g_strdup(subject), g_uuid_string_random(),
                                 option_values_new() };
    unsigned traits = operations[operation].traits;
    if (traits & OPERATION_USES_DATABASE && !(traits & OPERATION_ENDS_TRANSACTION))
        option_values_set(request->options, "database.name", session->database);
    return request;
}

ssize_t attempt_read_body(Attempt *attempt, char *buffer, size_t size)
{
    const RecordSource *body = attempt->request->body;
    ssize_t count =
        body ? source_read_bytes(body, attempt->sent, buffer, size, &attempt->fault) : 0;
    attempt->sent += MAX(count, 0);
    return count;
}

static bool replies_with_rows(const Attempt *attempt)
{
    return attempt->succeeded && attempt->request->receiver.receive;
}

bool attempt_receive(Attempt *attempt, Span bytes)
{
    const RowReceiver *receiver = &attempt->request->receiver;
    if (!replies_with_rows(attempt))
        return reply_append(attempt->reply, bytes, &attempt->fault);
    return receiver->receive(receiver->context, bytes, &attempt->fault);
}

/* The service does nothing until it has the whole body. */
static bool may_have_taken_effect(const Attempt *attempt)
{
    switch (attempt->request->operation) {
    case OPERATION_QUERY:
    case OPERATION_DEFAULTS:
    case OPERATION_TABLES:
    case OPERATION_TABLE:
    case OPERATION_LEDGER:
    case OPERATION_BEGIN:
    case OPERATION_PROGRESS:
    case OPERATION_DATABASES:
    case OPERATION_POOLS:
    case OPERATION_POOL:
        return false;
    default:
        return attempt->sent == session_request_size(attempt->request).bytes;
    }
}

static bool takes_effect_once(const SessionRequest *request)
{
    return request->idempotency_key ||
           g_strcmp0(option_values_get(request->options, "once"), "true") == 0;
}

/* An error after the first rows cannot be in the reply, but the service keeps it for a while. */
static Fault *find_why_cut_short(const SessionRequest *request)
{
    g_autoptr(Reply) progress = session_ask_progress(request);
    const JsonNode *error = json_find(reply_json(progress), "cut_short");
    if (!error)
        return fault_new(FAULT_UNAVAILABLE, "the reply was cut short, so its rows are incomplete");
    Fault *cause = fault_from_json(error);
    fault_prefix(&cause, "the rows were cut short: ");
    return cause;
}

/* For an attempt without a whole reply. Sets its fault, if it has none. */
static Outcome judge_unanswered(Attempt *attempt, AttemptEnd end)
{
    if (end == ATTEMPT_NOT_STARTED)
        return fault_blame(attempt->fault) == BLAME_CIRCUMSTANCE ? OUTCOME_RETRY : OUTCOME_FAILURE;
    if (attempt->fault)
        return may_have_taken_effect(attempt) ? OUTCOME_UNKNOWN : OUTCOME_FAILURE;
    if (replies_with_rows(attempt)) {
        attempt->fault = find_why_cut_short(attempt->request);
        return OUTCOME_FAILURE;
    }

    const char *cause = end == ATTEMPT_GIVEN_UP ? "stopped waiting for the answer"
                                                : "the daemon hung up without an answer";
    if (may_have_taken_effect(attempt) && !takes_effect_once(attempt->request)) {
        fault_set(&attempt->fault, FAULT_COMMIT_UNKNOWN, "%s, so the request may have taken effect",
                  cause);
        return OUTCOME_UNKNOWN;
    }
    fault_set(&attempt->fault, FAULT_UNAVAILABLE, "%s", cause);
    return OUTCOME_RETRY;
}

/* The outcome is never retry once the receiver has had rows. */
static Reply *send_once(const SessionRequest *request)
{
    g_autoptr(Reply) reply = reply_new();
    Attempt attempt = { .request = request, .reply = reply };
    AttemptEnd end = request->session->transport->run(request->session->state, &attempt);
    if (end == ATTEMPT_REPLIED && replies_with_rows(&attempt))
        return reply_from_outcome(OUTCOME_SUCCESS, NULL);
    if (end == ATTEMPT_REPLIED && reply_finish(reply, &attempt.fault))
        return g_steal_pointer(&reply);

    Outcome outcome = judge_unanswered(&attempt, end);
    g_autoptr(Fault) fault = attempt.fault;
    return reply_from_outcome(outcome, fault);
}

/* False if the request was given up meanwhile. */
static bool wait_to_retry(const SessionRequest *request, GTimeSpan delay)
{
    for (; delay > 0; delay -= TICK_INTERVAL) {
        if (!session_request_tick(request, 0))
            return false;
        g_usleep((gulong)MIN(delay, TICK_INTERVAL));
    }
    return true;
}

Reply *session_send(const SessionRequest *request)
{
    g_autofree char *last_cause = NULL;
    gint64 first_failure = 0;

    for (GTimeSpan delay = MIN_RETRY_DELAY;; delay = MIN(2 * delay, MAX_RETRY_DELAY)) {
        g_autoptr(Reply) reply = send_once(request);
        gint64 now = g_get_monotonic_time();
        first_failure = first_failure ? first_failure : now;
        GTimeSpan left =
            request->retry_for == NO_LIMIT ? G_MAXINT64 : first_failure + request->retry_for - now;
        if (reply_outcome(reply) != OUTCOME_RETRY || left <= 0)
            return g_steal_pointer(&reply);

        const Fault *cause = reply_fault(reply);
        if (cause && g_strcmp0(cause->message, last_cause) != 0) {
            request->session->observer->notice("%s; trying again", cause->message);
            g_free(last_cause);
            last_cause = g_strdup(cause->message);
        }
        /* Jitter, so that the clients of a daemon that restarts do not all return at once. */
        GTimeSpan jittered = g_random_int_range((gint32)delay / 2, (gint32)delay);
        if (!wait_to_retry(request, MIN(left, jittered)))
            return g_steal_pointer(&reply);
    }
}

Reply *session_ask_progress(const SessionRequest *about)
{
    g_autoptr(SessionRequest) request =
        session_request_new(about->session, OPERATION_PROGRESS, about->id);
    return send_once(request);
}
