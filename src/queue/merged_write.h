/* Writes a run of queued requests, and their position, in one transaction. Blocks, on a worker. */
#pragma once

#include "src/write/write_request.h"

typedef struct {
    WriteRequest *const *requests; /* in order of acceptance */
    const guint *kinds;            /* from 0; requests of one kind have equal options and scripts */
    size_t count;
} QueuedWrites;

/* Whether a request with these options may share the transaction. */
bool merged_write_accepts(const WriteOptions *options);

/*
 * All or nothing, and with the effect of running them in order. Fails if any has a reject, since
 * the ledger would not keep it. Then the fault need not be what that request would get alone.
 */
bool merged_write_run(Connection *connection, SchemaCache *cache, const QueuePosition *position,
                      const QueuedWrites *writes, Fault **fault);
