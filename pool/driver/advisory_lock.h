/* A lock on a table, which those who insert keys without a unique index take first. */
#pragma once

#include "pool/driver/driver.h"
#include "src/core/turn.h"

/*
 * Holds it until the transaction ends. If Dialect.advisory_lock has a `#`, it is a statement in
 * which that stands for the table. Where the engine has no lock, this takes the table's turn
 * instead, for which it waits at most `patience`.
 */
bool advisory_lock_take(Connection *connection, const Table *table, GTimeSpan patience,
                        Fault **fault);

/* For a driver to call once a transaction has ended, unless that releases all of its locks. */
void advisory_lock_release(Connection *connection);

/* Excludes only the other connections of this process. `patience` may be NO_LIMIT. */
Turn *advisory_lock_await_turn(const Connection *connection, const Table *table, GTimeSpan patience,
                               Fault **fault);
