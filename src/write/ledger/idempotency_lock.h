/*
 * A request's lock on its Idempotency-Key or, under `once`, on its content. Every transaction of
 * the request begins by locking the entry at the position that it expects, so a repeat cannot write
 * the same records.
 */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/result_builder.h"

typedef struct IdempotencyLock IdempotencyLock;

/* Borrows its arguments, and reads the whole body. */
IdempotencyLock *idempotency_lock_new(Ledger *ledger, WriteRequest *request, Fault **fault);
void idempotency_lock_free(IdempotencyLock *lock);

/* First in each transaction. Fails, and makes the lock stale, if another request has the entry. */
bool idempotency_lock_acquire(IdempotencyLock *lock, Fault **fault);
bool idempotency_lock_is_stale(const IdempotencyLock *lock);

/* For a stale lock, outside a transaction: reloads it and the request's result from the ledger. */
bool idempotency_lock_refresh(IdempotencyLock *lock, bool *finished, Fault **fault);

/* Under `once`, outside a transaction: before the first attempt, and after the last. */
bool idempotency_lock_begin_load(IdempotencyLock *lock, bool *finished, Fault **fault);
void idempotency_lock_end_load(IdempotencyLock *lock);

/* Before each commit, and after it. */
bool idempotency_lock_save_result(IdempotencyLock *lock, const ResultBuilder *builder,
                                  EntryState state, Fault **fault);
void idempotency_lock_committed(IdempotencyLock *lock);

/* Outside a transaction: reopens an entry in doubt, after its SQL failed without effect. */
void idempotency_lock_clear_doubt(IdempotencyLock *lock);

/* For a group write: inserts a finished entry for each key, and fails if any exists. */
bool idempotency_lock_finish_group(Ledger *ledger, WriteRequest *const *requests, size_t count,
                                   Fault **fault);
