/*
 * A request's hold on its Idempotency-Key. Every transaction of the request begins by locking the
 * key's entry at the position that it expects, so no two sendings can write the same records.
 */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/result_builder.h"

typedef struct Claim Claim;

/* Borrows its arguments, and reads the whole body. */
Claim *claim_new(Ledger *ledger, WriteRequest *request, Fault **fault);
void claim_free(Claim *claim);

/* First in each transaction. Also fails if the ledger knows more than the claim does. */
bool claim_hold(Claim *claim, Fault **fault);
bool claim_is_behind(const Claim *claim);

/* Then, outside a transaction: brings the claim and the request's report up to the ledger. */
bool claim_recall(Claim *claim, bool *finished, Fault **fault);

/* Before each commit, and after it. */
bool claim_store(Claim *claim, const Tally *tally, EntryState state, Fault **fault);
void claim_committed(Claim *claim);

/* Outside a transaction, when SQL has committed an entry in doubt and then failed without effect.
 */
void claim_end_doubt(Claim *claim);

/* For merged requests: enters those that have keys as finished, and fails if any key is known. */
bool claim_all_finished(Ledger *ledger, WriteRequest *const *requests, size_t count, Fault **fault);
