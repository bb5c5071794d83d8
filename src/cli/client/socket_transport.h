/* A session's transport to the daemon: HTTP over its Unix socket, through libcurl. */
#pragma once

#include "src/pipeline/session.h"

/* `token` and `database` may be NULL. Borrows the path and the observer. */
Session *session_open_socket(const char *path, const char *token, const char *database,
                             const Observer *observer);
