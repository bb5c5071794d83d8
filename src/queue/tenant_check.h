/*
 * Whether a run's entries are for the tenant that has their name now. On a worker. These fail with
 * FAULT_TENANT_CHANGED unless that can be shown.
 */
#pragma once

#include "src/config/config.h"
#include "src/queue/store/store.h"
#include "src/write/ledger/ledger.h"

/* For a run whose place is not the pool's. If the tenant has moved, its series follow. */
bool tenant_check_move(const QueueRun *run, const PoolConfig *pool, Ledger *ledger, Fault **fault);

/* Before the run's position is claimed, which would make its entry in the ledger. */
bool tenant_check_ledger(QueueRun *run, const PoolConfig *pool, Ledger *ledger, Fault **fault);
