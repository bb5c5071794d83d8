/* Puts off SIGINT and SIGTERM while there is work to undo first. For one thread of a command. */
#pragma once

#include <stdbool.h>

/* A second signal still ends the process at once. One that is ignored or blocked stays so. */
void deferred_signals_start(void);

bool deferred_signals_are_pending(void);

/* Ends the process by the signal that came meanwhile, if one did. */
void deferred_signals_deliver(void);
