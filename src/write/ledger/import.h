/* Brings another database's ledger into this one's, after its tables have been copied here. */
#pragma once

#include "src/write/write_request.h"

typedef struct {
    const char *schema; /* whose ledger takes them; NULL for the connection's own */
    const char *source; /* the tenant whose entries become this one's; NULL for a URL */
    bool source_only;   /* other tenants' entries are left out, as their rows were */
    const char
        *tenant;  /* in place of those two: the only one whose entries are taken, as its own */
    bool replace; /* overwrite an existing entry even if it is further on */
} LedgerImport;

/*
 * The request's body is the rows of that ledger, as JSON. It commits as it goes, and may be run
 * again. Adds the entries that were not left out to `*count`.
 */
bool ledger_import(Connection *connection, SchemaCache *cache, const WriteRequest *request,
                   const LedgerImport *options, int64_t *count, Fault **fault);
