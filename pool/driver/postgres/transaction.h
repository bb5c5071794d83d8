/* Transactions and savepoints, and the end of the inserts that were deferred in them. */
#pragma once

#include "pool/driver/postgres/postgres.h"

/* Right after pg_begin, for a command that must come before all else that is held. */
bool pg_send_with_begin(Postgres *pg, const char *sql, Fault **fault);

bool pg_begin(Connection *connection, TransactionMode mode, Fault **fault);
bool pg_commit(Connection *connection, Fault **fault);
RollbackResult pg_rollback(Connection *connection);
bool pg_savepoint(Connection *connection, Savepoint *savepoint, Fault **fault);

/* Commits in the same round trip, if `guard` succeeds. Its failure is that of a deferred insert. */
bool pg_commit_after(Postgres *pg, const Call *guard, Fault **fault);

/* Behind a pooler, only a transaction brings the settings along. */
bool pg_run_in_own_transaction(Postgres *pg, Call *call, Fault **fault);

/* The first must come before anything else is sent. The second also sends what is held. */
bool pg_finish_deferred(Postgres *pg, Fault **fault);
bool pg_send_held(Postgres *pg, Fault **fault);
