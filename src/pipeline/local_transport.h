/* A session's transport to a service on a thread of this process. */
#pragma once

#include "src/config/config.h"
#include "src/pipeline/session.h"

/* Starts a service whose one pool has this URL. Connects to nothing yet. Borrows the observer. */
Session *session_open_local(const char *url, OperatorFiles files, const Observer *observer,
                            Fault **fault);
