/*
 * Records become transactions. These calls block, on a thread that owns the connection and the
 * requests until they return. They know nothing of HTTP, pools or any one engine.
 *
 * A record's path: exec/job.c, retry.c, attempt.c, pipeline.c, plan/planner.c, exec/writer.c,
 * multi_row.c or single_row.c, and then transaction.c for the commit.
 */
#pragma once

#include "src/write/options.h"
#include "src/write/result.h"
#include "src/write/schema_cache.h"
#include "src/write/tenancy.h"

/* sql.args.N: each is NULL where not given, and no value is SQL NULL. */
typedef struct {
    const char *value;
    const char *type;
    const char *format;
} SqlArgument;

/* The caller zeroes it, fills in the first part, and in the end calls write_request_clear. */
typedef struct {
    WriteOptions options;
    OptionSet given; /* those that the sender spelt out */
    const RecordSource *source;
    bool body_is_statement; /* the source's bytes are SQL, and not records */
    const SqlArgument *arguments;
    guint argument_count;
    const char *idempotency_key; /* or NULL */
    const char *client;          /* whose key it is; "" where clients have no names */
    const Tenancy *tenancy;      /* needed with a key or a watermark */
    bool may_run_ddl;
    const InputLimits *limits;
    SpoolSpace *spool_space;

    /* For other threads, while it runs. */
    atomic_bool cancelled;    /* set it to have the uncommitted work rolled back */
    _Atomic int64_t progress; /* bytes of the body that have been read */

    WriteResult result;
    /* The connection died, and running this same struct again on another cannot double a record. */
    bool may_rerun;
} WriteRequest;

void write_request_clear(WriteRequest *request);

/* Ends the result with the fault, which it takes, and the outcome that the request calls for. */
void write_request_fail(WriteRequest *request, const Connection *connection, Fault *fault);

/* Refuses options that contradict one another or lack a partner. Needs no body, and no I/O. */
bool write_request_check(const WriteRequest *request, Fault **fault);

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

/* Runs requests that may merge, and have equal options, in one transaction. */
MergeResult write_merged(Connection *connection, SchemaCache *cache, WriteRequest *const *requests,
                         size_t count);
