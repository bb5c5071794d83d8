/*
 * Records become transactions. These calls block, on a thread that owns the connection and the
 * requests until they return. They know nothing of HTTP, pools or any one engine.
 */
#pragma once

#include "src/write/write_request.h"

/* Runs the request in transactions of its own, and leaves none open. */
void write_in_own_transactions(Connection *connection, SchemaCache *cache, WriteRequest *request);

/*
 * Runs it inside the caller's open transaction. A failure undoes only this request, unless the
 * result says transaction_ended.
 */
void write_in_client_transaction(Connection *connection, SchemaCache *cache, WriteRequest *request);

/* Whether the request, with its whole body, is small and plain enough to share a transaction. */
bool write_may_merge(const WriteRequest *request);

typedef enum {
    MERGE_ANSWERED, /* every request has its result */
    MERGE_FAILED,   /* nothing was written, and each must now run alone */
    MERGE_UNFIT,    /* likewise, and because of the table, so the next group would fare no better */
} MergeResult;

/* Runs requests that group_write_accepts, and that have equal options, in one transaction. */
MergeResult write_merged(Connection *connection, SchemaCache *cache, WriteRequest *const *requests,
                         size_t count);
