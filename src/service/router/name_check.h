/* Finds which of a body's names are unknown, before anything is written. Loop thread only. */
#pragma once

#include "src/service/router/split.h"

typedef struct NameCheck NameCheck;

/*
 * Gives each unknown route its refusal, and then calls `done`, never from inside this call. A
 * database that is out of reach is taken to exist.
 */
NameCheck *name_check_start(const Split *split, Callback *done, void *data);

/* Why the request as a whole must fail, or NULL. */
const Fault *name_check_fault(const NameCheck *check);
bool name_check_has_refused(const NameCheck *check);

/* Whether the default of some database's pool may have its part queued. */
bool name_check_may_queue(const NameCheck *check);

/* At any time. No call follows. */
void name_check_free(NameCheck *check);
