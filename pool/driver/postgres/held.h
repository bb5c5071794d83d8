/* Commands that are held back and sent with the next statement, to save their round trips. */
#pragma once

#include "pool/driver/postgres/postgres.h"

void pg_hold_begin(Postgres *pg, TransactionMode mode);
bool pg_in_transaction(Connection *connection);
bool pg_set_timeouts(Connection *connection, const Timeouts *timeouts, Fault **fault);

/* Call this after a commit or a rollback, which may have `undone` the SET of a timeout. */
void pg_end_timeout_changes(Postgres *pg, bool undone);

/* The statements that must precede the next one, as an array or as the start of a script. */
GPtrArray *pg_take_held(Postgres *pg);
GString *pg_start_script(Postgres *pg);
