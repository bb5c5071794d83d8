/* One request on one connection: the state that the files of this folder share. */
#pragma once

#include "src/write/ddl/schema_change.h"
#include "src/write/exec/contention.h"
#include "src/write/exec/reject_table.h"
#include "src/write/ledger/idempotency_lock.h"
#include "src/write/plan/planner.h"

typedef enum {
    SCOPE_OWN,    /* it begins and commits transactions */
    SCOPE_CLIENT, /* it runs under a savepoint in a client's transaction */
    SCOPE_NONE,   /* a dry run, or a statement that must have no transaction */
} TransactionScope;

/* What the writer was sending when a failure of the data cost it the whole transaction. */
typedef enum {
    ABORTED_BY_NOTHING,
    ABORTED_BY_GROUP,  /* several records, of which any may be bad */
    ABORTED_BY_RACE,   /* a record whose key another transaction may just have inserted */
    ABORTED_BY_RECORD, /* a bad record, which the request is allowed to go without */
} AbortCause;

/* How the job stood before the first of some siblings that are sent in parts: see siblings.h. */
typedef struct {
    bool are_held;
    bool has_savepoint;
    Counts counts;
    int64_t rows;
    int64_t returned_size;
} HeldSiblings;

/* The savepoint that a request sets in a client's transaction, among the client's own. */
typedef enum {
    REQUEST_SAVEPOINT_LATEST,
    REQUEST_SAVEPOINT_COVERED, /* releasing it would release one that the client has just set */
    REQUEST_SAVEPOINT_GONE,    /* the client has gone back past it; another may have its name */
} RequestSavepoint;

/* One pass over the body, from the first record that is not committed. */
typedef struct {
    SchemaCheck *schema_check;
    TargetSet *targets;
    RejectTable *reject_table;  /* or NULL */
    const RecordCursor *cursor; /* while the read loop runs, for the text of rejects; else NULL */
    bool in_transaction;
    RequestSavepoint request_savepoint;
    bool ran_pre_sql;
    bool rolled_back_ddl;   /* that of its schema change */
    bool ran_sql;           /* the user's own, of any kind */
    bool has_hidden_writes; /* the transaction ran SQL or triggers, which may write anywhere */
    HeldSiblings siblings;
    AbortCause aborted_by;
    int64_t aborted_group_end; /* the last record of that group */
    const Row *suspect;        /* the row of that group that failed, if it is known */
} WriteAttempt;

typedef struct {
    Connection *connection;
    SchemaCache *cache;
    WriteRequest *request;
    const WriteOptions *options;
    TransactionScope scope;
    ResultBuilder builder;
    Contention *contention;
    Ledger *ledger;              /* NULL without an Idempotency-Key or a watermark */
    IdempotencyLock *key_lock;   /* NULL without an Idempotency-Key */
    SchemaChange *schema_change; /* NULL without create_table or add_columns */
    WriteAttempt attempt;

    /* For group_write.c, whose job has no `contention` and whose request is a stand-in. */
    bool is_group_write;
    bool rows_are_unrelated; /* each is from another request, so their order does not matter */
    bool needs_suspect;      /* see SendContext */

    /* How the next attempt goes about it. Once the job has started, only retry.c raises these. */
    Freshness freshness;
    bool use_savepoints;       /* each group can be undone by itself */
    int64_t single_rows_until; /* records up to this number are sent one at a time */
    GHashTable *known_faults;  /* record number to Fault, for rejects that are not sent; or NULL */
} Job;

/* The number of the last record that the job has dealt with. */
static inline int64_t job_position(const Job *job)
{
    return job->options->skip + counts_of_input(job->builder.counts);
}

static inline Planner *job_new_planner(const Job *job, Fault **fault)
{
    const char *time_zone = schema_cache_settings(job->cache)->database_time_zone;
    return planner_new(job->options, job->connection->dialect, time_zone, job->attempt.targets,
                       job_position(job), fault);
}

/* How many of the job's records the open transaction holds. */
static inline int64_t job_uncommitted(const Job *job)
{
    return counts_total(job->builder.counts) - counts_total(job->request->result.counts);
}
