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
bool group_write_accepts(const WriteRequest *request);

typedef enum {
    GROUP_WRITE_DONE,   /* every request has its result */
    GROUP_WRITE_FAILED, /* nothing was written, and each must now run alone */
    GROUP_WRITE_UNFIT,  /* likewise, because of the table: the next group would fail too */
} GroupWriteResult;

/*
 * Runs accepted requests, which must have equal options, in one transaction. It takes out of the
 * array any that would make it fail, and which must run alone. The rest keep their order.
 */
GroupWriteResult group_write_run(Connection *connection, SchemaCache *cache,
                                 WriteRequest **requests, size_t *count);

/*
 * The same for requests without keys, in the caller's open transaction: all or none, and in order.
 * After GROUP_WRITE_FAILED the caller must roll back.
 */
GroupWriteResult group_write_in_transaction(Connection *connection, SchemaCache *cache,
                                            WriteRequest *const *requests, size_t count);
