/*
 * Notices that a table has lost what was loaded into it, since the ledger outlives its rows. An
 * entry beside the loads says whether they have left rows, and in which table. Its position is the
 * generation: how often the history has been started again.
 *
 * In each function, `model` is that entry as it would be inserted.
 */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/write_request.h"

/*
 * Outside a transaction, before a load. Does what if_emptied says if the table is now empty, or is
 * another table. Also fails if the history is of a table whose name differs only in case.
 */
bool generation_check(Ledger *ledger, const WriteRequest *request, const LedgerEntry *model,
                      int64_t *generation, Fault **fault);

/* Whether such a write may itself empty the table. Its commit then says that it has. */
bool generation_needs_settling(const WriteOptions *options);

/* In a transaction that has written records. */
bool generation_note_rows(Ledger *ledger, const WriteRequest *request, const LedgerEntry *model,
                          Fault **fault);

/* Outside a transaction, after a load: it may have created the table, or left it empty itself. */
void generation_settle(Ledger *ledger, const WriteRequest *request, const LedgerEntry *model);
