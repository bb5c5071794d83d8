/* A bar on standard error, if that is a terminal. It appears once the work has taken a moment. */
#pragma once

#include "src/cli/client/client.h"

/* Zero it, and then update it as often as is convenient. */
typedef struct {
    gint64 next_drawing;
} Progress;

bool progress_is_due(Progress *progress);

/* As client_send, with a bar for the upload and then for the server's way through the body. */
Reply *progress_send(const Client *client, const SessionRequest *request, const char *label);
