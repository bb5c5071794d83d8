/*
 * How far a series of queued requests has been written to this database. One entry stands for them
 * all, and moves in the transactions that write them.
 */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/write_request.h"

/* Whether the series has ever been claimed in this ledger. */
bool queue_position_exists(Ledger *ledger, const char *series, bool *exists, Fault **fault);

/*
 * Outside a transaction: sets `at`, and takes the entry under a new owner. That waits for a commit
 * that is still on its way, and rules out any later one. `*was_held` says whether the entry was as
 * `position` had it. After a failure, `position` has no owner.
 */
bool queue_position_claim(Ledger *ledger, const Tenancy *tenancy, QueuePosition *position,
                          bool *was_held, Fault **fault);

/*
 * Outside a transaction: marks a request that has failed or has rejects. The position does not show
 * that, and a backup of the queue, in which the request is still pending, has to know. A backup may
 * be of any age, so a mark never expires.
 */
bool queue_position_mark(Ledger *ledger, const Tenancy *tenancy, const QueuePosition *position,
                         int64_t number, Fault **fault);

/* Whether any request from `first` to `last` has such a mark. */
bool queue_position_has_marks(Ledger *ledger, const QueuePosition *position, int64_t first,
                              int64_t last, bool *has_marks, Fault **fault);

/* Locks the entry, and sets it to `to`. FAULT_FENCED if it is not as claimed. */
bool queue_position_move(Ledger *ledger, const QueuePosition *position, int64_t to, Fault **fault);
