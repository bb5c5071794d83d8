/* What makes two requests with one Idempotency-Key the same request. A stored format. */
#pragma once

#include "src/write/ledger/ledger.h"
#include "src/write/write_request.h"

/* A repeat has the same `digest`, or the same `as_sent`. Reads the whole body. */
bool digest_both(const WriteRequest *request, char **digest, char **as_sent, Fault **fault);
bool digest_fail_as_reused(const char *key, Fault **fault);

/* Puts those two into the entry. */
bool digest_write(LedgerEntry *entry, const WriteRequest *request, Fault **fault);

/* Whether `stored`, of any format, is the request's. `fresh` has been through digest_write. */
bool digest_matches(const LedgerEntry *stored, const LedgerEntry *fresh,
                    const WriteRequest *request, bool *matches, Fault **fault);

/* Of the unpacked bytes, since the same file is not compressed to the same bytes twice. */
char *digest_unpacked_body(const WriteRequest *request, Fault **fault);

/* Of a part's own fields and values. `*digest` stays NULL if a bad record has cut the part short.
 */
bool digest_part_records(const WriteRequest *request, char **digest, Fault **fault);
