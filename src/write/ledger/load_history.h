/*
 * What a table has loaded under `once`. Each content has an entry of kind load, which never
 * expires, and which an IdempotencyLock holds as it does a key's.
 */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/result_builder.h"
#include "src/write/write_request.h"

/*
 * Makes the request's entry, and reads the whole body for that. Outside a transaction, since it
 * also forgets the loads of a table that is gone and that the request is to create again, and
 * checks that the table still has what was loaded: see generation.h.
 */
bool load_history_open_entry(Ledger *ledger, const WriteRequest *request, LedgerEntry *entry,
                             Fault **fault);

/* For a dry run, which changes nothing. */
bool load_history_has(Ledger *ledger, const WriteRequest *request, bool *is_loaded, Fault **fault);

/* Fails if `stored` is unfinished, and the request would count its records another way. */
bool load_history_check_repeat(const LedgerEntry *stored, const LedgerEntry *fresh, Fault **fault);

/* Fails if a file of this name, with other content, was left in part: it may have been mended. */
bool load_history_check_name(Ledger *ledger, const WriteRequest *request, const LedgerEntry *fresh,
                             Fault **fault);

/* After the request, notes whether it has left its file in part, and the table with rows. */
void load_history_end_load(Ledger *ledger, const WriteRequest *request, const LedgerEntry *fresh);

/* Before a claim that gives if_emptied: the same check of the table as for a file. */
bool load_history_check_watermark(Ledger *ledger, const WriteRequest *request, Fault **fault);

/* After a write under a watermark has committed, notes whether it has left the table with rows. */
void load_history_end_watermark(Ledger *ledger, const WriteRequest *request);

/* Before each commit, for those checks. `fresh` is NULL under a watermark. */
bool load_history_note_rows(Ledger *ledger, const ResultBuilder *builder,
                            const WriteRequest *request, const LedgerEntry *fresh, Fault **fault);

/*
 * How entries name the tables of a schema, or of the connection's own if that is NULL: what goes
 * before a table's name.
 */
char *load_history_prefix(Ledger *ledger, const char *catalog, const char *schema, Fault **fault);

/* Whether an entry's table is in another schema than its ledger. */
bool load_history_is_qualified(const LedgerEntry *entry);

/* Makes it the entry of the table of the same name under that prefix. */
void load_history_move(LedgerEntry *entry, const char *prefix);
