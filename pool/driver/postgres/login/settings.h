/*
 * The settings under which statements run. A session of our own gets them once. Behind a pooler
 * each transaction may get another session, which then goes to someone else, so there they are
 * repeated as SET LOCAL in every transaction.
 */
#pragma once

#include "pool/driver/postgres/postgres.h"

/* `options` are libpq's. They and `init_sql` matter only behind a pooler. */
bool pg_choose_settings(Postgres *pg, const char *options, const char *init_sql, Fault **fault);

/* Sets them for the session. Behind a pooler, this only tries them. */
bool pg_apply_settings(Postgres *pg, Fault **fault);
