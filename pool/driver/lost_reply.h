/*
 * Tells a reply that was lost from a statement that takes long. The socket looks the same in both
 * cases, so a second connection asks the server what the silent session is doing.
 */
#pragma once

#include "pool/driver/driver.h"

/* The state of one wait. The driver zeroes it whenever bytes are sent or received. */
typedef struct {
    gint64 next_check;
    guint misses; /* checks in a row that found the session idle, or found no server */
} ReplyWait;

/*
 * Call this often while waiting. It blocks for up to connect_timeout when a check is due. True
 * means that no reply will come: the driver breaks the connection, and fails with FAULT_TIMEOUT.
 */
bool reply_is_lost(const Connection *connection, ReplyWait *reply_wait);
