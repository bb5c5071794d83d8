/* What the write engine is asked to do, and what became of it. */
#pragma once

#include "src/record/script/script.h"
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

/* Where the ledger stands in a series of queued requests: see ledger/queue_position.h. */
typedef struct {
    const char *series;
    char owner[sizeof "00000000-0000-0000-0000-000000000000"]; /* "" until it is claimed */
    int64_t at; /* the number of the last request that was written */
    int64_t to; /* and of the last that is being written */
} QueuePosition;

/* The caller zeroes it, fills in the first part, and in the end calls write_request_clear. */
typedef struct {
    WriteOptions options;
    OptionSet given; /* those that the sender spelt out */
    const RecordSource *source;
    Script *script;         /* the one that the options name, or NULL */
    bool body_is_statement; /* the source's bytes are SQL, and not records */
    bool statement_is_json; /* and they hold its arguments too: see sql/statement_json.h */
    const SqlArgument *arguments;
    guint argument_count;
    const char *idempotency_key; /* or NULL */
    const char *client;          /* whose key it is; "" where clients have no names */
    const Tenancy *tenancy;      /* needed with a key or a watermark */
    int64_t admitted_at;         /* in microseconds from 1970, for @now */
    bool may_run_ddl;
    const InputLimits *limits;
    SpoolSpace *spool_space;

    const QueuePosition *queue_position; /* moved by the last commit; needs a key; or NULL */
    bool has_run_pre_sql;                /* these are the rejects of a request that has */
    bool needs_known_key; /* it may have been written, and its key may since have expired */
    /* When the tenant's oldest queued request came, or 0. No key that was valid then is pruned. */
    int64_t queued_since;

    /* For other threads, while it runs. */
    atomic_bool cancelled;    /* set it to have the uncommitted work rolled back */
    _Atomic int64_t progress; /* bytes of the body that have been read */

    WriteResult result;
    /* The connection died, and running this same struct again on another cannot double a record. */
    bool may_rerun;
    bool has_lost_commit; /* in this run or an earlier one */
} WriteRequest;

void write_request_clear(WriteRequest *request);

/* Ends the result with the fault, which it takes, and the outcome that the request calls for. */
void write_request_fail(WriteRequest *request, const Connection *connection, Fault *fault);

/* Fails with FAULT_UNAVAILABLE once the request has been cancelled. */
bool write_request_check_not_cancelled(const WriteRequest *request, Fault **fault);

/* Gives the connection the options' statement_timeout and lock_timeout. */
bool write_options_set_timeouts(const WriteOptions *options, Connection *connection, Fault **fault);
