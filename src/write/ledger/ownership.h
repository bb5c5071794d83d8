/*
 * Which tenant a ledger's entry belongs to. The first tenant to use a key or watermark has it under
 * the common id, which is made without the tenant's name, so that it is still found after a
 * rename. Each other tenant of the same ledger has its own under a private id.
 */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/tenancy.h"

/* Makes the entry this tenant's. Its id stays. */
void ownership_set_tenant(LedgerEntry *entry, const Tenancy *tenancy);

/* The name of the entry's tenant: "" for a URL, and NULL if it does not say. */
char *ownership_tenant(const LedgerEntry *entry);

/* Lets any tenant adopt the entry, unless the configuration has its tenant as a neighbour. */
void ownership_release(LedgerEntry *entry);

/* Whether it belongs to another tenant. */
bool ownership_is_foreign(const LedgerEntry *entry, const Tenancy *tenancy);
bool ownership_is_private(const LedgerEntry *entry);
void ownership_make_common(LedgerEntry *entry);
void ownership_make_private(LedgerEntry *entry, const Tenancy *tenancy);

/*
 * Reads the tenant's entry into `stored`, which starts zeroed and gets no id if there is none.
 * Gives `wanted` the id and the owner with which it must be inserted, or must replace `stored`.
 */
bool ownership_find_entry(Ledger *ledger, const Tenancy *tenancy, LedgerEntry *wanted,
                          LedgerEntry *stored, Fault **fault);

/* The same on behalf of the tenant that `wanted` names, to which every other name is foreign. */
bool ownership_find_for_owner(Ledger *ledger, LedgerEntry *wanted, LedgerEntry *stored,
                              Fault **fault);

/* Gives the entry the id and the owner of another. */
void ownership_copy(LedgerEntry *entry, const LedgerEntry *source);

/* Gives `stored` the id and owner of `wanted`, so that no other tenant takes it for its own. */
bool ownership_adopt(Ledger *ledger, const LedgerEntry *stored, const LedgerEntry *wanted,
                     Fault **fault);

/* As ledger_insert, but an entry is also taken if the tenant has it under a private id. */
bool ownership_insert(Ledger *ledger, const Tenancy *tenancy, const LedgerEntry *entries,
                      size_t count, bool *taken, Fault **fault);
bool ownership_fail_taken(Fault **fault);

/* For a private entry: whether another tenant still holds its common id. */
bool ownership_is_displaced(Ledger *ledger, const Tenancy *tenancy, const LedgerEntry *entry,
                            bool *displaced, Fault **fault);
