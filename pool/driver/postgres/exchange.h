/* One round trip in libpq's pipeline mode: what is held, then calls with their parameters. */
#pragma once

#include "pool/driver/postgres/postgres.h"

/* Takes as many exchanges as the calls need. Nothing may be deferred when it is called. */
bool pg_exchange_calls(Postgres *pg, Call *calls, size_t count, size_t *done, Fault **fault);

/*
 * Ends the open exchange, or a new one, with `guard` and then `last`; either may be NULL. Says
 * whether all before `last` succeeded. With a tenant's schema, the guard has no search path.
 */
bool pg_end_exchange(Postgres *pg, const Call *guard, const char *last, Fault **fault);
