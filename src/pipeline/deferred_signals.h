/* Puts off SIGINT and SIGTERM while there is work to undo first. */
#pragma once

#include <stdbool.h>

/* A second signal still ends the process at once. One that is ignored or blocked stays so. */
void deferred_signals_start(void);

bool deferred_signals_are_pending(void);

/* Follows each start. The last one ends the process by the signal that came meanwhile, if any. */
void deferred_signals_deliver(void);
