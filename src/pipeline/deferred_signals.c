#include "src/pipeline/deferred_signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_int pending;
static atomic_int starts; /* that have no delivery yet */

static void note_signal(int number)
{
    pending = number;
}

static void replace_handlers(void (*old)(int), void (*new)(int))
{
    static const int numbers[] = { SIGINT, SIGTERM, 0 };
    const struct sigaction action = { .sa_handler = new, .sa_flags = SA_RESETHAND | SA_RESTART };

    for (const int *number = numbers; *number; number++) {
        struct sigaction current;
        if (sigaction(*number, NULL, &current) == 0 && current.sa_handler == old)
            sigaction(*number, &action, NULL);
    }
}

void deferred_signals_start(void)
{
    if (starts++ == 0)
        replace_handlers(SIG_DFL, note_signal);
}

bool deferred_signals_are_pending(void)
{
    return pending != 0;
}

void deferred_signals_deliver(void)
{
    if (--starts > 0)
        return;
    replace_handlers(note_signal, SIG_DFL);
    if (pending)
        raise(pending);
}
