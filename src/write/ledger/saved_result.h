/* A result as the ledger keeps it, so that a repeated request gets the first one's reply. */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/result_builder.h"

/* Adds the position, counts and remarks to an entry that has none yet. */
void saved_result_write(LedgerEntry *entry, const ResultBuilder *builder);

/* Whether the entry records that pre_sql is committed. */
bool saved_result_has_pre_sql(const LedgerEntry *entry);

/* Replaces the result with the entry's, but for its rejects and returned rows. */
void saved_result_read(const LedgerEntry *entry, WriteResult *result);
