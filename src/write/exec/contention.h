/*
 * Keeps requests that want the same rows from deadlocking.
 *
 * A transaction that takes locks out of its records' order waits only briefly for any lock, so it
 * never stays in a cycle. One that gives up, or is a deadlock's victim, runs again in order and
 * with its full lock_timeout, taking turns with the table's other losers. For a while after that,
 * new requests to the table keep their order and wait only briefly, so they seldom undo a loser.
 *
 * Requests that began earlier, or cannot wait briefly, still can. So each transaction also shares
 * a turn at its table, and one that has been a victim twice has that turn to itself.
 */
#pragma once

#include "src/write/write_request.h"

typedef struct Contention Contention;

/* `can_restart`: the request has transactions of its own, which it may roll back and run again. */
Contention *contention_new(Connection *connection, const SchemaCache *cache,
                           const WriteRequest *request, bool can_restart);
void contention_free(Contention *contention);

/* Takes a turn at the table, and may wait for it. `contention` may be NULL. */
void contention_before_begin(Contention *contention);

/* Whether the next rows may lock in another order than their records'. */
bool contention_allows_reordering(const Contention *contention);

/* Shortens lock waits if needed. `holds_several`: the transaction will hold more than one row. */
bool contention_before_send(Contention *contention, bool reorders, bool holds_several,
                            Fault **fault);

/* Ends the request's turns. */
void contention_after_commit(Contention *contention);

/* Whether the failure was a deadlock, or the end of a brief wait. */
bool contention_caused(const Contention *contention, const Fault *failure);

/* Follows the rollback after such a failure. False if the request should not run again. */
bool contention_await_turn(Contention *contention, const Fault *failure);
