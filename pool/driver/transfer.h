/* Moves rows between two databases of one engine in that engine's own encoding, unparsed. */
#pragma once

#include "pool/driver/change.h"

typedef struct Connection Connection;

/* Both are rows alone, so that any run of whole rows can be imported. */
typedef enum {
    RAW_TEXT,   /* lines of PostgreSQL's COPY */
    RAW_BINARY, /* tuples of its binary COPY, without the header and the trailer */
} RawFormat;

typedef struct {
    const char *sql; /* a query without parameters; it may be anyone's text */
    RawFormat format;
    bool (*take_row)(void *context, Span row, Fault **fault);
    void *context;
} RawExport;

typedef struct {
    const Table *table; /* a row has a value for each column that is not generated */
    RawFormat format;
    /* Returns the count of the next bytes, 0 at the end, or -1. */
    ssize_t (*read)(void *context, char *buffer, size_t size, Fault **fault);
    void *context;
    bool freezes;    /* for a table that this transaction has created or truncated */
    int64_t written; /* out */
} RawImport;

/* All calls are made inside a transaction, which a failure leaves for the caller to undo. */
typedef struct {
    bool (*export_rows)(Connection *connection, const RawExport *rows, Fault **fault);
    /* Whether an import does what inserts do, and types with the names of its own are the same. */
    bool (*can_import)(const Table *table);
    /* Locks the table against DDL until the transaction ends, even if there are no rows. */
    bool (*import_rows)(Connection *connection, RawImport *rows, Fault **fault);

    /*
     * Each comes right after the begin of a TRANSACTION_SNAPSHOT. The id lets other connections
     * see the same snapshot, for as long as the transaction that exported it is open.
     */
    char *(*export_snapshot)(Connection *connection, Fault **fault);
    bool (*import_snapshot)(Connection *connection, const char *id, Fault **fault);
} TransferSupport;
