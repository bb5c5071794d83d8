/*
 * Admits each of a client's transactions as any other request is admitted, and gets it a
 * connection. Whatever has to wait wakes the client when it is over, with WireClient.fault if it
 * has failed.
 */
#pragma once

#include "src/pgwire/client.h"

/* It is over once WireClient.name_wait is NULL. */
void borrow_admit(WireClient *client);

/* Counts the transaction, and ends its admission. */
void borrow_count(WireClient *client, const Fault *fault);

/* Why a pinned client may not go on with its connection, or NULL. */
Fault *borrow_check_pinned(WireClient *client);

bool borrow_would_wait(const WireClient *client);

/* It is over once there is a WireClient.session, or no WireClient.checkout. */
void borrow_start(WireClient *client);

void borrow_set_pinned(WireClient *client, bool is_pinned);

typedef enum {
    SESSION_CLEAN, /* fit for the next client */
    SESSION_DIRTY, /* at rest, so that it can be rolled back and reset */
    SESSION_SPOILT,
} SessionCondition;

/* Gives up whatever it has or waits for. False if a worker has yet to hand its connection over. */
bool borrow_end(WireClient *client, SessionCondition condition);
