/*
 * A result's rejects and returned rows in the ledger. The request's entry holds the start of each
 * list, and entries of the kind "part" the rest, since servers limit the size of a statement.
 */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/write_request.h"

/* Inserts what the lists have gained since `previous`, which `entry` is about to replace. */
bool saved_lists_write(Ledger *ledger, const WriteRequest *request, const LedgerEntry *previous,
                       LedgerEntry *entry, Fault **fault);

/* Into a result that has no lists yet. */
bool saved_lists_read(Ledger *ledger, const LedgerEntry *entry, WriteRequest *request,
                      Fault **fault);
