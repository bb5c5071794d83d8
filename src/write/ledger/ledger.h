/*
 * The table in which a database remembers what has been written to it. Its layout, and the way
 * that ids and digests are made, are a stored format: see docs/guarantees.md.
 */
#pragma once

#include "src/record/record.h"
#include "src/write/result.h"
#include "src/write/schema_cache.h"

/* The kinds of entry. */
#define LEDGER_REQUEST "request"
#define LEDGER_PART "part"
#define LEDGER_WATERMARK "watermark"
#define LEDGER_LOAD "load"
#define LEDGER_QUEUE "queue"

/* An expires_at: the last millisecond of the year 9999. */
#define LEDGER_NEVER INT64_C(253402300799999)

typedef enum {
    ENTRY_OPEN = 0,
    ENTRY_DONE = 1,
    ENTRY_IN_DOUBT = 2, /* SQL that commits by itself has begun, and may have left anything */
} EntryState;

/* Owns its strings. */
typedef struct {
    char *id;
    int64_t format;
    char *kind;
    char *name;
    char *digest;
    int64_t position;
    int64_t done; /* an EntryState */
    Counts counts;
    int64_t rows;
    char *rejects; /* these three may be NULL */
    char *returned;
    char *remarks;      /* see form.h */
    int64_t expires_at; /* in milliseconds since 1970 */
} LedgerEntry;

/* An entry at position 0 that never expires. `scope` tells apart names of one kind. */
LedgerEntry ledger_entry_new(const char *kind, const char *scope, const char *name);
void ledger_entry_clear(LedgerEntry *entry);
void ledger_entry_assign(LedgerEntry *entry, const LedgerEntry *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LedgerEntry, ledger_entry_clear)

/* From a row of a ledger. `entry` starts zeroed. */
bool ledger_entry_parse(LedgerEntry *entry, const Record *row, Fault **fault);

/* An empty array of LedgerEntry that clears its elements. */
GArray *ledger_entries_new(void);

/* The ledger as one connection sees it, for the length of a request. */
typedef struct Ledger Ledger;

/* `may_create` must be false inside a transaction. */
Ledger *ledger_open(Connection *connection, SchemaCache *cache, bool may_create, Fault **fault);

/* The same for the ledger of another schema, unless that is NULL. */
Ledger *ledger_open_in(Connection *connection, SchemaCache *cache, const char *schema,
                       bool may_create, Fault **fault);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

Connection *ledger_connection(const Ledger *ledger);
SchemaCache *ledger_cache(const Ledger *ledger);
const Table *ledger_table(const Ledger *ledger);

/* The expires_at of an entry that is to last `periods` times ledger_keep from now. */
int64_t ledger_expiry(const Ledger *ledger, int periods);

/*
 * Waits for any other transaction that holds one of the ids. If one is taken, `*taken` says so
 * beside the fault. More than one entry needs a transaction.
 */
bool ledger_insert(Ledger *ledger, const LedgerEntry *entries, size_t count, bool *taken,
                   Fault **fault);

/* Replaces `expected`, id included, if its digest, position and done are still the same. */
bool ledger_replace(Ledger *ledger, const LedgerEntry *expected, const LedgerEntry *entry,
                    bool *replaced, Fault **fault);

/* `entry` starts zeroed, and its id stays NULL if there is none. */
bool ledger_read(Ledger *ledger, const char *id, LedgerEntry *entry, Fault **fault);

/* `ids` are hexadecimal, since they go into the SQL as they are. */
bool ledger_has_any(Ledger *ledger, const GPtrArray *ids, bool *found, Fault **fault);

/* Both read the whole ledger. `name` goes into the SQL as it is, so has no quote or backslash. */
bool ledger_has_named(Ledger *ledger, const char *kind, const char *name, bool *found,
                      Fault **fault);
bool ledger_delete_named(Ledger *ledger, const char *kind, const char *name, Fault **fault);

/*
 * Outside a transaction: deletes expired entries for a few milliseconds, if that is due. Unless
 * `queued_since` is 0, only those that had expired by then, in microseconds since 1970.
 */
void ledger_prune(Ledger *ledger, int64_t queued_since);
