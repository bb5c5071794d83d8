/* Progress on standard error, if that is a terminal and the work takes more than a moment. */
#pragma once

#include "src/pipeline/session.h"

/* Prints notices as messages, and progress as a status line. Progress comes from one thread. */
extern const Observer terminal_observer;

/* As session_send, with a bar for the upload and then for the service's way through the body. */
Reply *progress_send(const SessionRequest *request, const char *label);
