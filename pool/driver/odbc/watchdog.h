/*
 * ODBC calls block, and their own timeout counts whole seconds, if it works at all. So each
 * connection has a thread that cancels a statement which is late or was interrupted, and hangs up
 * on a server that ignores that or whose reply is lost. It is not shared, because asking the server
 * about a reply takes time.
 */
#pragma once

#include "pool/driver/driver.h"
#include "pool/driver/odbc/api.h"

typedef struct Watchdog Watchdog;

typedef enum {
    WATCH_QUIET,
    WATCH_CANCELLED,
    WATCH_HUNG_UP,    /* the cancellation had no effect, so the socket was shut down */
    WATCH_REPLY_LOST, /* likewise shut down; see lost_reply.h */
} WatchResult;

/* NULL if the system has no thread to spare. */
Watchdog *watchdog_new(const Connection *connection);
void watchdog_free(Watchdog *watchdog);

/* Watches the calling thread. `statement` is NULL if none can be cancelled; `deadline` may be 0. */
void watchdog_arm(Watchdog *watchdog, SQLHSTMT statement, gint64 deadline);

/* What it did since it was last armed. Once this returns, the connection is left alone. */
WatchResult watchdog_disarm(Watchdog *watchdog);
