/* Copies a database's idempotency keys and watermarks, so that a repeat writes nothing there. */
#pragma once

#include "src/pipeline/copy/table_copy.h"

typedef struct {
    TableDescription *source;
    Spool *entries; /* NULL if there are none to copy */
} LedgerCopy;

/* Before any table is written, so that a login which may not read the ledger changes nothing. */
bool ledger_copy_read(LedgerCopy *ledger, DatabaseCopy *copy, Fault **fault);

/* After all tables are committed. */
bool ledger_copy_write(const LedgerCopy *ledger, DatabaseCopy *copy, Fault **fault);

void ledger_copy_clear(LedgerCopy *ledger);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LedgerCopy, ledger_copy_clear)
