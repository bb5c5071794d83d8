/* Waits for the server, never inside libpq, and reads results. A failed wait breaks `pg`. */
#pragma once

#include "pool/driver/postgres/postgres.h"

/* Waits a moment for the socket: 1 if it is ready, 0 if not yet, -1 on giving up. */
int pg_poll(Postgres *pg, short events, Fault **fault);
bool pg_flush(Postgres *pg, Fault **fault);

/* Whether the server is still there, as far as can be told without asking it. */
bool pg_check_connection(Postgres *pg, Fault **fault);

/* `*result` is NULL after a command's last one. */
bool pg_next_result(Postgres *pg, PGresult **result, Fault **fault);

typedef struct {
    char *data; /* for PQfreemem */
    int size;   /* negative after the last, and the command's results then follow */
} PgCopyData;

/* The next message of a COPY TO STDOUT. */
bool pg_next_copy_data(Postgres *pg, PgCopyData *message, Fault **fault);

/* Reads all results of the next command. `call` may be NULL. */
bool pg_collect(Postgres *pg, Call *call, Fault **fault);

/* A copy of the SQL with the label before it; NULL where it needs none. */
char *pg_label(const Postgres *pg, const char *sql);

/* These send the SQL as it is, ahead of whatever is held back. `sink` may be NULL. */
bool pg_send_script(Postgres *pg, const char *sql, Fault **fault);
bool pg_script(Postgres *pg, const char *sql, RowSink *sink, Fault **fault);

/* After a LISTEN, libpq keeps notifications until they are fetched. */
void pg_drop_notifications(Postgres *pg);
