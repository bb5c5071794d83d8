/* Takes a database's keys and watermarks along with its tables, so that no repeat writes again. */
#pragma once

#include "src/pipeline/copy/plan.h"

typedef struct {
    Reply *ledger;  /* where the source's is */
    Spool *entries; /* NULL if there are none to take */
} LedgerCopy;

/* Before any table is written, so that a login which may not read the ledger changes nothing. */
bool ledger_copy_read(LedgerCopy *copy, Endpoint *from, const GPtrArray *items,
                      ExistingRows existing, Fault **fault);

/* After all tables are committed. */
bool ledger_copy_write(const LedgerCopy *copy, Endpoint *to, const GPtrArray *items,
                       ExistingRows existing, Fault **fault);

void ledger_copy_clear(LedgerCopy *copy);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LedgerCopy, ledger_copy_clear)
