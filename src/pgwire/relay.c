/* Each step_ function does what can be done in one state, and returns whether it got further. */
#include "src/pgwire/relay.h"

#include "src/pgwire/borrow.h"
#include "src/pgwire/cancel.h"
#include "src/pgwire/greeting.h"
#include "src/pgwire/prepared.h"
#include "src/pgwire/replies.h"
#include "src/pgwire/requests.h"
#include "src/pgwire/startup.h"
#include "src/pgwire/state.h"

static Fault *cancelled_fault(void)
{
    return WIRE_ERROR(SQLSTATE_QUERY_CANCELED, FAULT_UNAVAILABLE,
                      "canceling statement due to user request");
}

static Fault *lost_server_fault(ServerSession *session)
{
    Fault *fault = g_steal_pointer(&session->fault);
    return fault ? fault : fault_new(FAULT_UNAVAILABLE, "the connection to PostgreSQL was lost");
}

/* Between transactions, a pinned client keeps its connection. */
static void become_idle(WireClient *client, SessionCondition condition)
{
    if (client->is_pinned) {
        borrow_count(client, client->fault);
        fault_clear(&client->fault);
    } else {
        borrow_end(client, condition);
    }
    client->state = client->is_pinned ? CLIENT_PINNED : CLIENT_IDLE;
}

/* Nothing of the transaction has been sent, so the client can go on where the cause may pass. */
static bool refuse_transaction(WireClient *client, SessionCondition condition)
{
    if (client->is_greeted && fault_blame(client->fault) == BLAME_CIRCUMSTANCE) {
        requests_refuse(client, client->fault);
        become_idle(client, condition);
        return true;
    }
    if (!*client->fault->sqlstate && client->fault->code == FAULT_UNAVAILABLE)
        wire_error_with_sqlstate(SQLSTATE_CANNOT_CONNECT_NOW, client->fault);
    client_fail(client, fault_copy(client->fault));
    borrow_end(client, condition);
    return true;
}

static bool step_idle(WireClient *client)
{
    bool needs_server = !client->is_greeted;

    if (!needs_server && !requests_take_alone(client, &needs_server))
        return false;
    if (!needs_server)
        return true;

    Fault *fault = NULL;
    if (client->server->service->phase != PHASE_SERVING)
        fault = client_stopping_fault();
    else if (client->server->is_holding)
        return false;
    else if (client->is_pinned)
        fault = borrow_check_pinned(client);
    if (fault) {
        client_fail(client, fault);
        return true;
    }
    borrow_admit(client);
    client->state = CLIENT_ADMITTING;
    return true;
}

static void become_active(WireClient *client)
{
    client->times.started = client->last_heard;
    client->state = CLIENT_ACTIVE;
    requests_relay(client);
}

static bool step_admitting(WireClient *client)
{
    if (client->is_cancelled && !client->fault)
        client->fault = cancelled_fault();
    if (client->fault)
        return refuse_transaction(client, SESSION_DIRTY);
    if (client->name_wait)
        return false;
    if (client->is_pinned) {
        become_active(client);
    } else if (borrow_would_wait(client) &&
               (client->is_greeted ? prepared_defer_parse(client) : greeting_repeat(client))) {
        become_idle(client, SESSION_CLEAN);
    } else {
        borrow_start(client);
        client->state = CLIENT_WAITING;
    }
    return true;
}

static bool step_waiting(WireClient *client)
{
    if (client->session) {
        state_begin_checkout(client);
        client->state = CLIENT_CONFIGURING;
        return true;
    }
    if (client->checkout && client->is_cancelled && checkout_cancel(client->checkout)) {
        client->checkout = NULL;
        client->fault = cancelled_fault();
    }
    return client->fault && refuse_transaction(client, SESSION_CLEAN);
}

static bool step_configuring(WireClient *client)
{
    ServerSession *session = client->session;
    bool got_further = replies_relay(client);

    if (replies_have_ended(client)) {
        client->fault = lost_server_fault(session);
        return refuse_transaction(client, SESSION_SPOILT);
    }
    if (!server_session_is_at_rest(session))
        return got_further;
    if (!state_configure(client))
        return true;
    if (session->fault || client->is_cancelled) {
        client->fault = session->fault ? g_steal_pointer(&session->fault) : cancelled_fault();
        return refuse_transaction(client, SESSION_CLEAN);
    }
    if (client->is_greeted) {
        client_report_settings(client, session->reported);
        become_active(client);
    } else {
        greeting_send(client, session->reported);
        become_idle(client, SESSION_CLEAN);
    }
    return true;
}

/* Takes the server's replies. The client cannot go on without that session. */
static bool take_replies(WireClient *client)
{
    ServerSession *session = client->session;
    bool got_further = replies_relay(client);

    if (!replies_have_ended(client) && (!session->fault || session->question != QUESTION_NONE))
        return got_further;
    client_fail(client, lost_server_fault(session));
    return true;
}

static bool is_between_transactions(const WireClient *client)
{
    return server_session_is_at_rest(client->session) &&
           client->session->status == TRANSACTION_IDLE && client->socket.rest_size == 0;
}

static bool step_active(WireClient *client)
{
    bool got_further = take_replies(client);

    if (client->state != CLIENT_ACTIVE || !is_between_transactions(client))
        return requests_relay(client) || got_further;
    if (client->cancels > 0)
        return got_further;
    client->state = CLIENT_INSPECTING;
    return true;
}

static bool step_inspecting(WireClient *client)
{
    bool got_further = take_replies(client);

    if (client->state != CLIENT_INSPECTING || !server_session_is_at_rest(client->session))
        return got_further;
    if (state_inspect(client)) {
        borrow_set_pinned(client, state_pins_client(client->session));
        become_idle(client, SESSION_CLEAN);
    }
    return true;
}

static bool step_pinned(WireClient *client)
{
    /* The relay's own messages must not go into the middle of a notification. */
    return take_replies(client) || (client->session->socket.rest_size == 0 && step_idle(client));
}

static bool step(WireClient *client)
{
    /* The relay's own queries are short, and cutting them off would cost the connection. */
    bool may_leave = client->state != CLIENT_CONFIGURING && client->state != CLIENT_INSPECTING;

    if (may_leave && requests_are_cut_short(client))
        client->state = CLIENT_CLOSING;
    switch (client->state) {
    case CLIENT_IDLE:
        return step_idle(client);
    case CLIENT_ADMITTING:
        return step_admitting(client);
    case CLIENT_WAITING:
        return step_waiting(client);
    case CLIENT_CONFIGURING:
        return step_configuring(client);
    case CLIENT_ACTIVE:
        return step_active(client);
    case CLIENT_INSPECTING:
        return step_inspecting(client);
    case CLIENT_PINNED:
        return step_pinned(client);
    case CLIENT_CLOSING:
        return false;
    default:
        return startup_take_message(client);
    }
}

/* A closed socket stops neither a statement that is running nor one that waits for a lock. */
static bool give_up_connection(WireClient *client)
{
    ServerSession *session = client->session;
    bool is_alive = session && !session->socket.input_has_ended;

    if (session)
        wire_socket_unwatch(&session->socket);
    if (is_alive && session->pending.length > 0 && !client->has_cancelled_on_close) {
        client->has_cancelled_on_close = true;
        cancel_on_server(client, NULL);
    }
    if (client->cancels > 0)
        return false;

    bool can_be_reset = is_alive && server_session_is_at_rest(session) &&
                        client->socket.rest_size == 0 && !(session->effects & EFFECT_HIDES_STATE);
    if (session && session->last_checkout != client->last_checkout)
        return borrow_end(client, SESSION_CLEAN); /* it has only just been handed over */
    return borrow_end(client, can_be_reset ? SESSION_DIRTY : SESSION_SPOILT);
}

static void finish_closing(WireClient *client)
{
    WireSocket *socket = &client->socket;
    bool has_let_go = give_up_connection(client);

    evbuffer_drain(socket->input, SIZE_MAX);
    wire_socket_send(socket);
    if (!has_let_go || wire_socket_has_unsent(socket)) {
        wire_socket_expect(socket);
        client_set_deadline(client);
        return;
    }
    if (client->has_failed && !socket->input_has_ended) {
        client_socket_end_output(&socket->socket);
        linger_add(client->server->linger, socket->socket.descriptor);
    }
    client_free(client);
}

static bool send_output(WireClient *client)
{
    bool has_new_room = wire_socket_send(&client->socket);

    return (client->session && wire_socket_send(&client->session->socket)) || has_new_room;
}

void relay_advance(void *data)
{
    WireClient *client = data;

    client->last_heard = g_get_monotonic_time();
    do {
        while (step(client))
            continue;
    } while (client->state != CLIENT_CLOSING && send_output(client));

    if (client->state == CLIENT_CLOSING) {
        finish_closing(client);
        return;
    }
    wire_socket_expect(&client->socket);
    if (client->session)
        wire_socket_expect(&client->session->socket);
}
