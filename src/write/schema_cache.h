/* What all requests to one pool share: its rules of writing and its schema cache. Any thread. */
#pragma once

#include "pool/driver/driver.h"
#include "src/core/option.h"

typedef struct {
    int64_t schema_cache_size;
    const char *schemas; /* comma list; NULL or "*" allows any, and "" only the connection's own */
    const char *database_time_zone;
    bool allow_nontransactional;
    const char *ledger_table;
    GTimeSpan ledger_keep;
} DatabaseSettings;

extern const Option database_options[];

typedef struct Database Database;

/* Small, since there may be ten thousand. Copies the settings and their text. */
Database *database_new(const DatabaseSettings *settings);
Database *database_ref(Database *database);
void database_unref(Database *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_unref)

const DatabaseSettings *database_settings(const Database *database);

/* Whether a table of that name, in the connection's own schema, is Penstock's ledger. */
bool database_is_ledger(const Database *database, const char *name);

/* FAULT_FORBIDDEN if `schemas` does not let a request name this place. */
bool database_check_place(const Database *database, const TableName *place, Fault **fault);

typedef enum {
    FRESHNESS_CACHED,  /* of any age, for whoever checks it later: see schema_check.h */
    FRESHNESS_CHECKED, /* checked now, in the cheapest way that the driver has */
    FRESHNESS_REREAD,  /* described anew */
} Freshness;

/* Returns a reference. Refuses what `schemas` forbids. */
Table *database_table(Database *database, Connection *connection, const TableName *name,
                      Freshness freshness, Fault **fault);

/* True for one caller each time that the ledger is due to be pruned. */
bool database_claim_pruning(Database *database);

/* Makes it due again soon, for one who ran out of time. */
void database_resume_pruning(Database *database);
