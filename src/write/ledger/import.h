/* Brings another database's ledger into this one's, after its tables have been copied here. */
#pragma once

#include "src/write/write_request.h"

typedef struct {
    const char *schema; /* whose ledger takes them; NULL for the connection's own */
    const char *source; /* the tenant whose entries become this one's; NULL for a URL */
    bool source_only;   /* other tenants' entries are left out, as their rows were */
    bool replace;       /* overwrite an existing entry even if it is further on */
} LedgerImport;

/*
 * The request's body is the rows of that ledger, as JSON. It commits as it goes, and may be run
 * again.
 */
bool ledger_import(Connection *connection, SchemaCache *cache, const WriteRequest *request,
                   const LedgerImport *options, Fault **fault);
