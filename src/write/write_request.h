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

/* The caller zeroes it, fills in the first part, and in the end calls write_request_clear. */
typedef struct {
    WriteOptions options;
    OptionSet given; /* those that the sender spelt out */
    const RecordSource *source;
    Script *script;         /* the one that the options name, or NULL */
    bool body_is_statement; /* the source's bytes are SQL, and not records */
    const SqlArgument *arguments;
    guint argument_count;
    const char *idempotency_key; /* or NULL */
    const char *client;          /* whose key it is; "" where clients have no names */
    const Tenancy *tenancy;      /* needed with a key or a watermark */
    int64_t admitted_at;         /* in microseconds from 1970, for @now */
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
