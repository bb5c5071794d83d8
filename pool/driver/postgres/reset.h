/*
 * Cleans a session after users' SQL as DISCARD ALL would, but keeps Penstock's prepared statements
 * and the server's plans. Where it can, it shares the round trip that ends the transaction.
 * Whatever goes wrong here leaves the connection dirty, and DISCARD ALL then follows.
 */
#pragma once

#include "pool/driver/postgres/postgres.h"

/* Call this after DISCARD ALL. Until then, none of the rest is possible. */
void pg_prepare_session_check(Postgres *pg);
/* What init_sql leaves in the session decides how much a reset has to do again. */
void pg_note_init_sql(Postgres *pg, const char *sql);

/* Outside a transaction. False if only DISCARD ALL will do. */
bool pg_quick_reset(Postgres *pg);

/* Sends COMMIT, with the reset after it if Connection.is_ending. See Postgres.committed. */
void pg_commit_and_reset(Postgres *pg, Fault **fault);

/*
 * In a pipeline, after a query: if Connection.is_ending, these roll the snapshot back and clean
 * the session. The first returns how many commands it has sent.
 */
guint pg_send_snapshot_end(Postgres *pg);
void pg_collect_snapshot_end(Postgres *pg, guint command_count);
