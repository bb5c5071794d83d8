/* Puts off SIGINT and SIGTERM while there is work to undo first. For one thread of a command. */
#pragma once

#include <stdbool.h>

/* A second signal still ends the process at once. One that is ignored or blocked stays so. */
void stop_signals_defer(void);

bool stop_signals_are_pending(void);

/* Ends the process by the signal that came meanwhile, if one did. */
void stop_signals_deliver(void);
