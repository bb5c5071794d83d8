/*
 * A request's hold on its Idempotency-Key. Every transaction of the request begins by locking the
 * key's entry at the position that it expects, so no two sendings can write the same records.
 */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/result_builder.h"

typedef struct IdempotencyLock IdempotencyLock;

/* Borrows its arguments, and reads the whole body. */
IdempotencyLock *idempotency_lock_new(Ledger *ledger, WriteRequest *request, Fault **fault);
void idempotency_lock_free(IdempotencyLock *lock);

/* First in each transaction. Also fails if the ledger knows more than the claim does. */
bool idempotency_lock_acquire(IdempotencyLock *lock, Fault **fault);
bool idempotency_lock_is_stale(const IdempotencyLock *lock);

/* Then, outside a transaction: brings the claim and the request's result up to the ledger. */
bool idempotency_lock_refresh(IdempotencyLock *lock, bool *finished, Fault **fault);

/* Before each commit, and after it. */
bool idempotency_lock_save_result(IdempotencyLock *lock, const ResultBuilder *builder,
                                  EntryState state, Fault **fault);
void idempotency_lock_committed(IdempotencyLock *lock);

/* Outside a transaction, when SQL has committed an entry in doubt and then failed without effect.
 */
void idempotency_lock_clear_doubt(IdempotencyLock *lock);

/* For merged requests: enters those that have keys as finished, and fails if any key is known. */
bool idempotency_lock_finish_group(Ledger *ledger, WriteRequest *const *requests, size_t count,
                                   Fault **fault);
